package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
)

// Client is safe for concurrent use.
type Client struct {
	url, token string
	http       *http.Client
}

// New returns a client of the server at baseURL.
func New(baseURL, token string) *Client {
	return &Client{url: strings.TrimRight(baseURL, "/"), token: token, http: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxIdleConnsPerHost: 64},
		// A redirected POST would lose its body, or take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// post returns the body of a successful reply. The server's errors keep their
// fault codes.
func (c *Client) post(ctx context.Context, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, body)
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "the server's URL: %w", err)
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if !fault.Is(failure.Err, fault.Internal) {
			return nil, failure.Err
		}
		return nil, fault.Errorf(fault.Unavailable, "reach the server at %s: %w", request.URL.Host, failure.Err)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var p problem
	if json.NewDecoder(io.LimitReader(response.Body, 1<<24)).Decode(&p) != nil || p.Code == "" {
		return nil, fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	return nil, p.err()
}

type problem struct {
	Code   fault.Code `json:"code"`
	Detail string     `json:"detail"`
}

func (p problem) err() error { return fault.Errorf(p.Code, "%s", p.Detail) }
