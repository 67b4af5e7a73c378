package rest

import (
	"context"
	"time"
)

type signInRequest struct {
	Code string `json:"code" doc:"From the link that the server printed."`
}

type signInReply struct {
	Token string `json:"token"`
}

func (a *API) signInOperations(r *routes) {
	operation(r, spec{anyone, "POST /signin", "signIn", "Exchange the code of a sign-in link for its token"}, a.signIn)
}

func (a *API) signIn(_ context.Context, input *struct{ Body signInRequest }) (signInReply, error) {
	token, err := a.Links.Redeem(input.Body.Code, time.Now())
	return signInReply{token}, err
}
