package backend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
)

// errStopped ends a call of the REST client whose reply has been dealt with.
var errStopped = errors.New("the reply needs no further reading")

// exchange is what one call wants to know of, and add to, its HTTP request.
type exchange struct {
	// knownLocation and knownTag describe the version that the caller has.
	knownLocation, knownTag string
	// stop keeps the reply from the client.
	stop bool

	answered, unchanged bool
	tag                 string
	reply               struct {
		Defaults    map[string]string `json:"defaults"`
		Overrides   map[string]string `json:"overrides"`
		Location    string            `json:"metadata-location"`
		Metadata    json.RawMessage   `json:"metadata"`
		Config      map[string]string `json:"config"`
		Credentials []credential      `json:"storage-credentials"`
	}
}

type exchangeKey struct{}

func observe(ctx context.Context, e *exchange) context.Context {
	return context.WithValue(ctx, exchangeKey{}, e)
}

// observer is the transport that fills in a request's exchange.
type observer struct {
	next    http.RoundTripper
	secrets *secrets
}

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	if token, ok := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); ok {
		o.secrets.learn(map[string]string{"token": token})
	}
	e, _ := request.Context().Value(exchangeKey{}).(*exchange)
	isTokenRequest := strings.HasPrefix(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded")
	if e == nil || isTokenRequest {
		return o.next.RoundTrip(request)
	}
	if e.knownTag != "" {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", e.knownTag)
	}
	response, err := o.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if e.knownTag != "" && response.StatusCode == http.StatusNotModified {
		e.unchanged = true
		return nil, errors.Join(errStopped, response.Body.Close())
	}
	if response.StatusCode != http.StatusOK {
		return response, nil
	}
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err == nil {
		err = json.Unmarshal(body, &e.reply)
	}
	if err != nil {
		return nil, err
	}
	e.answered, e.tag = true, response.Header.Get("ETag")
	e.unchanged = e.knownLocation != "" && e.reply.Location == e.knownLocation
	if e.unchanged || e.stop {
		return nil, errStopped
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
