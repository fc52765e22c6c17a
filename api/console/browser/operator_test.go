package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

func TestAStoppedReplicaAndAnExpiredNodeShowWithoutReloading(t *testing.T) {
	u := newUser(t, 3, func(cfg *replica.Config) { cfg.NodeTTL = 3 * time.Second })
	var silent atomic.Bool
	u.startNode("ocr", client.NodeConfig{Healthy: func(context.Context) error {
		return map[bool]error{true: errors.New("silenced")}[silent.Load()]
	}})
	u.signIn(u.Credentials.AdminToken)
	u.sees("#replicas tr:last-child", "sc3", "ALIVE")
	u.withoutReloading(func() {
		u.Stop(2)
		u.sees("#replicas tr:last-child", "FAILED")
		u.sees(".plot.live b", "1")
	})
	u.open("/nodes")
	u.sees("#list", "ocr-1", "ACTIVE")
	u.withoutReloading(func() {
		u.do(chromedp.Focus(chromedp.CSS("#list a")))
		silent.Store(true)
		u.sees("#list", "OFFLINE")
		if focused := u.eval("document.activeElement.innerText"); focused != "ocr-1" {
			t.Errorf("the update moved the focus to %q", focused)
		}
		u.Stop(0)
		u.sees("#trouble", "does not answer")
	})
}

func TestSearchNarrowsAsYouTypeAndListsHavePages(t *testing.T) {
	u := newUser(t, 1)
	skills := []protocol.Declaration{{SkillID: "zip", Description: new("Compresses files.")}}
	for i := range 60 {
		skills = append(skills, protocol.Declaration{SkillID: fmt.Sprintf("filler%02d", i)})
	}
	u.signIn(u.Credentials.AdminToken)
	u.open("/skills")
	u.sees("#list", "skillcenter import")
	u.declare(skills...)
	u.sees("#list", "filler49", "61 in all")
	u.click("[rel=next]")
	u.sees("#list", "filler50", "First page")
	u.withoutReloading(func() {
		u.typeIn("[name=q]", "compressing")
		u.awaits("#list", "to hold only the match", func(text string) bool { return strings.Contains(text, "zip") && !strings.Contains(text, "filler") })
		u.typeIn("[name=q]", "nonesuch")
		u.sees("#list", "Nothing matches")
	})
}

func TestDrainAndEvictANode(t *testing.T) {
	u := newUser(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = time.Hour })
	u.startNode("ocr", client.NodeConfig{Skills: []protocol.Declaration{{SkillID: "read"}}})
	resolves := func() bool {
		_, err := u.admin.Resolve(t.Context(), protocol.ResolveRequest{SkillID: "read"})
		return err == nil
	}
	u.signIn(u.Credentials.AdminToken)
	u.open("/nodes")
	u.click("#list a")
	u.sees("h1", "ocr-1")
	u.do(chromedp.Focus(chromedp.CSS("[name=draining]")), chromedp.KeyEvent("\r"))
	if u.sees("h1", "DRAINING"); resolves() {
		t.Error("a draining node is resolved")
	}
	u.open("/try?id=read")
	u.sees("#resolution", "NO_PROVIDER", "ocr-1 DRAINING")
	u.open("/nodes/ocr-1")
	u.click("[name=draining]")
	if u.sees("main", "gets calls again"); !resolves() {
		t.Error("a node that has stopped draining is not resolved")
	}
	u.click(".heading > .danger")
	u.click("#evict .danger")
	u.sees("main", "was evicted", "No node has registered")
}

func TestASignInWorksOnEveryReplicaUntilItsTokenIsRevoked(t *testing.T) {
	u := newUser(t, 3)
	token := must(client.Do(t.Context(), u.admin, protocol.RouteCreateToken, protocol.TokenRequest{Name: "night-shift", Role: protocol.RoleAdmin}))(t)
	u.signIn(token.Token)
	if cookies := u.eval("document.cookie"); cookies != "" {
		t.Errorf("a script can read %q", cookies)
	}
	for i, url := range u.URLs() {
		u.do(chromedp.Navigate(url + "/console"))
		u.sees("body", "night-shift", fmt.Sprintf("As sc%d sees them", i+1))
	}
	must(client.Do(t.Context(), u.admin, protocol.RouteRevokeToken, protocol.RevokeTokenRequest{TokenID: token.TokenID}))(t)
	u.sees("main", "Admin token")
}

func TestLanguageAndThemeAreRemembered(t *testing.T) {
	u := newUser(t, 1)
	u.do(chromedp.Navigate(u.Replicas[0].SignInLink()))
	u.open("/nodes")
	const background = "getComputedStyle(document.body).backgroundColor"
	light := u.eval(background)
	u.click("[value=dark]")
	u.sees("[name=theme][aria-pressed=true]", "Dark")
	u.click("[value=zh]")
	u.sees("main", "还没有节点注册")
	u.open("/roster")
	if u.sees("h1", "名册"); u.eval(background) == light {
		t.Errorf("the dark theme has the light background, %s", light)
	}
}
