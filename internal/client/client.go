package client

import (
	"bytes"
	"context"
	"crypto/tls"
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
func New(baseURL, token string) *Client { return NewTLS(baseURL, token, nil) }

// NewTLS is New with its own idea of whom to trust.
func NewTLS(baseURL, token string, trust *tls.Config) *Client {
	return &Client{url: strings.TrimRight(baseURL, "/"), token: token, http: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxIdleConnsPerHost: 64, TLSClientConfig: trust},
		// A redirected POST would lose its body, or take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Call sends input, unless it is nil, as JSON to a path under /api/v1, and reads
// the reply into output, unless that is nil.
func (c *Client) Call(ctx context.Context, method, path string, input, output any) (err error) {
	var encoded []byte
	if input != nil {
		if encoded, err = json.Marshal(input); err != nil {
			return fmt.Errorf("encode the request: %w", err)
		}
	}
	return c.exchange(ctx, method, path, "application/json", bytes.NewReader(encoded), output)
}

// exchange is Call for a body of any type.
func (c *Client) exchange(ctx context.Context, method, path, contentType string, input io.Reader, output any) error {
	body, err := c.do(ctx, method, path, contentType, input)
	if err != nil {
		return err
	}
	defer body.Close()
	if output == nil {
		return nil
	}
	if err := json.NewDecoder(body).Decode(output); err != nil {
		return fault.Errorf(fault.Unavailable, "read the reply: %w", err)
	}
	return nil
}

// do returns the body of a successful reply. The server's errors keep their
// fault codes.
func (c *Client) do(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+"/api/v1"+path, body)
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
	if response.StatusCode < http.StatusMultipleChoices {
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
