package console

import (
	"net/http"
	"net/url"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

const signInPath, passCookie = root + "/sign-in", "sc_console"

// SignInPath takes a ticket from service.Service.NewTicket.
func SignInPath(ticket string) string { return signInPath + "?ticket=" + url.QueryEscape(ticket) }

func (v *visit) sendToSignIn() Reply {
	return v.redirect(signInPath + "?next=" + url.QueryEscape(v.here()))
}

func askForToken(v *visit) (Reply, error) {
	if !v.params.Has("ticket") {
		return showSignIn(v, nil)
	}
	pass, err := v.service.Redeem(v.text("ticket"))
	if err != nil {
		return showSignIn(v, err)
	}
	return v.letIn(pass), nil
}

func signIn(v *visit) (Reply, error) {
	call, err := v.service.Begin(v.Context(), service.Access{Tier: service.Admin, AdminToken: v.text("token"), Read: true})
	if reason := protocol.ReasonOf(err); reason == protocol.Unauthenticated || reason == protocol.Forbidden {
		err = protocol.Errorf(reason, "%s", phrase("That is not an admin token of this cluster.").in(v.language()))
	}
	if err != nil {
		return showSignIn(v, err)
	}
	return v.letIn(call.NewPass()), nil
}

func showSignIn(v *visit, failure error) (Reply, error) {
	refusal := service.Refusal(failure)
	reply, err := show(v, "sign-in", "Sign in", refusal)
	if refusal != nil {
		reply.Status = max(refusal.Status(), http.StatusForbidden) // a 401 would have to offer an HTTP scheme
	}
	return reply, err
}

func (v *visit) letIn(pass string) Reply {
	v.setCookie(passCookie, pass, service.PassLife)
	return v.redirect(v.text("next"))
}

func signOut(v *visit) (Reply, error) {
	v.setCookie(passCookie, "", -time.Second)
	return v.redirect(signInPath), nil
}
