package trino

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"
)

// probeWait is how long a statement waits for another to find Trino back.
const probeWait = time.Second

var errStillDown = errors.New("it did not answer the last request, and has yet to answer another")

// outages fails new statements quickly while the coordinator does not answer.
// Waiting for it, they would take the turns of queries that reflections serve.
type outages struct {
	http.RoundTripper
	down atomic.Bool
	// probe is held by the one statement that may wait for a coordinator that is down.
	probe chan struct{}
}

func (o *outages) RoundTrip(request *http.Request) (*http.Response, error) {
	starts := request.Method == http.MethodPost
	if starts && o.down.Load() {
		select {
		case o.probe <- struct{}{}:
			defer func() { <-o.probe }()
		case <-time.After(probeWait):
			if o.down.Load() {
				_ = request.Body.Close()
				return nil, errStillDown
			}
		}
	}
	response, err := o.RoundTripper.RoundTrip(request)
	if request.Context().Err() == nil {
		o.down.Store(err != nil)
	}
	if starts && err != nil {
		return nil, errors.New(err.Error()) // The client would go on dialling after an error that it knows.
	}
	return response, err
}
