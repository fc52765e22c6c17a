package browser

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// user has a cluster, and a browser with one tab.
type user struct {
	*replicatest.Cluster
	t     *testing.T
	tab   context.Context
	admin *client.Client
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newUser(t *testing.T, replicas int, tune ...func(*replica.Config)) *user {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("the console's browser tests need chromium")
	}
	u := &user{t: t, Cluster: replicatest.Start(t, replicas, tune...)}
	u.admin = must(client.New(client.Config{Addrs: u.URLs(), AppToken: u.Credentials.AppToken, AdminToken: u.Credentials.AdminToken}))(t)
	t.Cleanup(u.admin.Close)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.WindowSize(1280, 1000), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))...)
	t.Cleanup(cancel)
	u.tab, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return u
}

func (u *user) do(steps ...chromedp.Action[chromedp.Void]) {
	u.t.Helper()
	if err := chromedp.Do(u.tab, steps...); err != nil {
		u.t.Fatal(err)
	}
}

// open goes to a page of the console on the first replica.
func (u *user) open(path string) {
	u.t.Helper()
	u.do(chromedp.Navigate(u.URLs()[0] + "/console" + path))
}

func (u *user) signIn(token string) {
	u.t.Helper()
	u.open("")
	u.typeIn("[name=token]", token+"\r")
	u.sees("#replicas", "Leader")
}

func (u *user) click(selector string) {
	u.t.Helper()
	u.do(chromedp.Click(chromedp.CSS(selector)))
}

// typeIn presses the keys, over what the field held.
func (u *user) typeIn(selector, keys string) {
	u.t.Helper()
	u.do(chromedp.Focus(chromedp.CSS(selector)))
	u.eval("String(document.activeElement.select())")
	u.do(chromedp.KeyEvent(keys))
}

// paste replaces a field's text at one stroke.
func (u *user) paste(selector, text string) {
	u.t.Helper()
	u.do(chromedp.Focus(chromedp.CSS(selector)))
	u.eval(fmt.Sprintf("document.activeElement.select(), String(document.execCommand('insertText', false, %q))", text))
}

func (u *user) eval(expression string) string {
	u.t.Helper()
	return must(chromedp.Run(u.tab, chromedp.Evaluate[string](expression)))(u.t)
}

// awaits polls the text of a part of the page, through any navigation.
func (u *user) awaits(selector, what string, holds func(text string) bool) {
	u.t.Helper()
	var text string
	defer func() {
		if u.t.Failed() {
			u.t.Logf("%s shows:\n%s", selector, text)
		}
	}()
	replicatest.Eventually(u.t, selector+" "+what, func() bool {
		var err error
		text, err = chromedp.Run(u.tab, chromedp.Evaluate[string](fmt.Sprintf("document.readyState == 'complete' && document.querySelector(%q).innerText", selector)))
		return err == nil && holds(text)
	})
}

func (u *user) sees(selector string, wants ...string) {
	u.t.Helper()
	for _, want := range wants {
		u.awaits(selector, "to show "+want, func(text string) bool { return strings.Contains(text, want) })
	}
}

// withoutReloading fails if the steps load a page.
func (u *user) withoutReloading(steps func()) {
	u.t.Helper()
	u.eval("window.mark = 'kept'")
	if steps(); u.eval("String(window.mark)") != "kept" {
		u.t.Error("the page was loaded again")
	}
}

// startNode has the id sysID-1.
func (u *user) startNode(sysID string, cfg client.NodeConfig) *client.Node {
	u.t.Helper()
	cfg.SysID, cfg.Port, cfg.ActivationCode = sysID, new(1), u.Credentials.ActivationCode
	node := must(client.StartNode(u.t.Context(), u.admin, cfg))(u.t)
	u.t.Cleanup(func() { _ = node.Wait() })
	return node
}

func (u *user) declare(skills ...protocol.Declaration) {
	u.t.Helper()
	if applied := must(client.Do(u.t.Context(), u.admin, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: skills}))(u.t); len(applied.Failed) > 0 {
		u.t.Fatal(applied.Failed[0].Error)
	}
}
