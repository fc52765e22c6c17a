package broker_test

import (
	"bytes"
	"context"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func (c center) mosquitto(tool string, replica int, version, token string, args ...string) *exec.Cmd {
	host, port, err := net.SplitHostPort(c.Replicas[replica].MQTTAddr())
	check(c.t, err)
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	c.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, tool, append([]string{"-h", host, "-p", port, "-V", version, "-u", "me", "-P", token, "-q", "1"}, args...)...)
	cmd.Env, cmd.Stderr = []string{}, c.t.Output() // with no HOME, it reads no options of the user's
	return cmd
}

func mosquittoExchangesMessages(t *testing.T, c center) {
	for _, tool := range []string{"mosquitto_pub", "mosquitto_sub"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("needs %s, of Debian's package mosquitto-clients", tool)
		}
	}
	for _, versions := range [][2]string{{"311", "311"}, {"311", "5"}, {"5", "311"}, {"5", "5"}} {
		from, to := versions[0], versions[1]
		c.run("inbox from "+from+" to "+to, func(t *testing.T, c center) {
			const lines = "one\ntwo\nthree\n"
			n := c.enrol()
			for line := range strings.FieldsSeq(lines) {
				check(t, c.mosquitto("mosquitto_pub", 0, from, c.Credentials.AppToken, "-t", n.inbox, "-m", line).Run())
			}
			got, err := c.mosquitto("mosquitto_sub", 1, to, n.token, "-t", n.inbox, "-C", "3").Output()
			check(t, err)
			equal(t, "the output", string(got), lines)
		})
		c.run("group from "+from+" to "+to, func(t *testing.T, c center) {
			n, member := c.enrol(), c.enrol()
			group := c.group(n, member.id)
			var got bytes.Buffer
			sub := c.mosquitto("mosquitto_sub", 2, to, member.token, "-t", group, "-t", member.inbox, "-v", "-C", "1")
			sub.Stdout = &got
			check(t, sub.Start())
			// Filters take effect in order, so once it holds its inbox it hears the group.
			replicatest.Eventually(t, "the subscription", func() bool { return c.inbox(member).Holder != nil })
			check(t, c.mosquitto("mosquitto_pub", 1, from, n.token, "-t", group, "-m", "hello").Run())
			check(t, sub.Wait())
			equal(t, "the output", got.String(), group+" hello\n")
		})
	}
}
