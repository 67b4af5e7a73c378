package flight

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/units"
)

// A session is its options, which the client carries: in a cookie, or, since
// ADBC keeps no cookies unless told to, after optionsMark in the bearer token.
// So the server has no session to bound, expire or lose in a restart. Options
// grant nothing, and need no signature.
const (
	sessionCookie = "arrow_flight_session"
	optionsMark   = "?"
)

// caller is who makes a call, and with which options.
type caller struct {
	owner string
	token string
	// session holds the options that the client has stored, by name.
	session url.Values
	// headers override them for this call.
	headers metadata.MD
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

// admit authenticates a call.
func (s *Server) admit(ctx context.Context) (context.Context, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	c := &caller{headers: headers}
	var err error
	if c.token, err = credential(headers); err != nil {
		return nil, err
	}
	principal, err := s.Guard.Token(c.token)
	// The mark counts only if the whole is no token: one that a user chose may hold it.
	if mark := strings.LastIndex(c.token, optionsMark); err != nil && mark >= 0 {
		var stored string
		c.token, stored = c.token[:mark], c.token[mark+len(optionsMark):]
		if principal, err = s.Guard.Token(c.token); err == nil {
			c.session, err = parseSession(stored)
		}
	}
	if err != nil {
		return nil, err
	}
	if cookies := headers.Get("cookie"); cookies != nil {
		if cookie, missing := (&http.Request{Header: http.Header{"Cookie": cookies}}).Cookie(sessionCookie); missing == nil {
			if c.session, err = parseSession(cookie.Value); err != nil {
				return nil, err
			}
		}
	}
	c.owner = principal.ID
	return context.WithValue(query.WithPrincipal(ctx, principal), callerKey{}, c), nil
}

// credential returns a bearer token, or the password of basic authentication.
// Drivers add the header that they were handed to the one that they began with.
func credential(headers metadata.MD) (string, error) {
	if values := headers.Get("authorization"); len(values) > 0 {
		scheme, value, _ := strings.Cut(values[len(values)-1], " ")
		switch value = strings.TrimSpace(value); {
		case strings.EqualFold(scheme, "Bearer"):
			return value, nil
		case strings.EqualFold(scheme, "Basic"):
			// Go's client leaves the padding off.
			if decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "=")); err == nil {
				_, password, _ := strings.Cut(string(decoded), ":")
				return password, nil
			}
		}
	}
	return "", fault.Errorf(fault.Unauthenticated, `send the header "authorization: Bearer TOKEN", or sign in with the token as the password`)
}

func parseSession(stored string) (url.Values, error) {
	session, err := url.ParseQuery(stored)
	if err != nil {
		return nil, invalid("the session's options must be written like timezone=Europe/Paris&cache=false: %w", err)
	}
	for name := range session {
		if options[name].set == nil {
			return nil, invalid("there is no option %q; the options are %s", name, strings.Join(slices.Sorted(maps.Keys(options)), ", "))
		}
	}
	return session, nil
}

// bearer is the authorization header that stands for the caller and its session.
func (c *caller) bearer() string {
	if len(c.session) == 0 {
		return "Bearer " + c.token
	}
	return "Bearer " + c.token + optionsMark + c.session.Encode()
}

// store hands the session to the client.
func (c *caller) store(ctx context.Context) error {
	cookie := http.Cookie{Name: sessionCookie, Value: c.session.Encode()}
	if len(c.session) == 0 {
		cookie.MaxAge = -1
	}
	return grpc.SetHeader(ctx, metadata.Pairs("set-cookie", cookie.String(), "authorization", c.bearer()))
}

// Handshake answers a sign-in, which admit has checked, with a bearer token.
func (r *router) Handshake(stream flight.FlightService_HandshakeServer) error {
	if err := stream.SendHeader(metadata.Pairs("authorization", callerOf(stream.Context()).bearer())); err != nil {
		return err
	}
	// The ODBC driver writes a message, and fails if the call has ended by then.
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// settings are what a caller's options come to.
type settings struct {
	request query.Request
	style   style
}

type option struct {
	// unset is the value that is reported while the option has none.
	unset string
	set   func(into *settings, value string) error
}

var options = map[string]option{
	"timezone": {"UTC", func(into *settings, value string) error {
		into.request.TimeZone = value
		return nil
	}},
	"reflections": {"true", func(into *settings, value string) error { return parseOff(&into.request.NoReflections, value) }},
	"cache":       {"true", func(into *settings, value string) error { return parseOff(&into.request.NoCache, value) }},
	"max_staleness": {"", func(into *settings, value string) error {
		into.request.MaxStaleness = new(time.Duration)
		return parseDuration(into.request.MaxStaleness, value)
	}},
	"timeout": {"", func(into *settings, value string) error { return parseDuration(&into.request.Timeout, value) }},
	"types": {string(exactTypes), func(into *settings, value string) error {
		if into.style = style(strings.ToLower(value)); into.style != exactTypes && into.style != grafanaTypes {
			return errors.New("write exact or grafana")
		}
		return nil
	}},
}

func parseOff(off *bool, value string) error {
	on, err := strconv.ParseBool(value)
	if *off = !on; err != nil {
		return errors.New("write true or false")
	}
	return nil
}

func parseDuration(into *time.Duration, value string) (err error) {
	if *into, err = units.ParseDuration(value); err != nil {
		return errors.New("write a duration such as 30s")
	}
	return nil
}

func (c *caller) option(name string) string {
	if values := c.headers[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return c.session.Get(name)
}

// settings returns a statement as the caller's options would have it run.
func (c *caller) settings(sql string, params []any) (settings, error) {
	all := settings{request: query.Request{SQL: sql, Params: params, Protocol: "flight"}, style: exactTypes}
	for name, option := range options {
		if value := c.option(name); value != "" {
			if err := option.set(&all, value); err != nil {
				return all, invalid("the option %s cannot be %q: %w", name, value, err)
			}
		}
	}
	return all, nil
}

// catalogOption is one that drivers read, and set to what they read. It cannot change.
const catalogOption = "catalog"

func (s *sqlServer) defaultCatalog() string { return s.Queries.Lake.Catalogs()[0] }

func (s *sqlServer) SetSessionOptions(ctx context.Context, request *flight.SetSessionOptionsRequest) (*flight.SetSessionOptionsResult, error) {
	c := callerOf(ctx)
	if c.session == nil {
		c.session = url.Values{}
	}
	result := &flight.SetSessionOptionsResult{Errors: map[string]*flight.SetSessionOptionsResultError{}}
	for written, value := range request.GetSessionOptions() {
		name, text := strings.ToLower(written), optionText(value)
		option, known := options[name]
		switch {
		case name == catalogOption && (text == "" || strings.EqualFold(text, s.defaultCatalog())):
		case !known && name != catalogOption:
			result.Errors[written] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidName}
		case text == "":
			c.session.Del(name)
		case known && s.accepts(ctx, option, text):
			c.session.Set(name, text)
		default:
			result.Errors[written] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidValue}
		}
	}
	return result, c.store(ctx)
}

// accepts tries a value out, since only the engine knows its time zones.
func (s *sqlServer) accepts(ctx context.Context, option option, value string) bool {
	trial := settings{request: query.Request{SQL: "SELECT 1"}}
	err := option.set(&trial, value)
	if err == nil && trial.request.TimeZone != "" {
		_, err = s.Queries.Signature(ctx, trial.request)
	}
	return err == nil
}

// optionText is empty for no value, which unsets an option.
func optionText(value *flight.SessionOptionValue) string {
	switch v := value.GetOptionValue().(type) {
	case nil:
		return ""
	case *pb.SessionOptionValue_StringValue:
		return v.StringValue
	case *pb.SessionOptionValue_BoolValue:
		return strconv.FormatBool(v.BoolValue)
	case *pb.SessionOptionValue_Int64Value:
		return strconv.FormatInt(v.Int64Value, 10)
	}
	return value.String()
}

func (s *sqlServer) GetSessionOptions(ctx context.Context, _ *flight.GetSessionOptionsRequest) (*flight.GetSessionOptionsResult, error) {
	current := map[string]any{catalogOption: s.defaultCatalog()}
	for name, option := range options {
		if value := cmp.Or(callerOf(ctx).option(name), option.unset); value != "" {
			current[name] = value
		}
	}
	values, err := flight.NewSessionOptionValues(current)
	return &flight.GetSessionOptionsResult{SessionOptions: values}, err
}

func (s *sqlServer) CloseSession(ctx context.Context, _ *flight.CloseSessionRequest) (*flight.CloseSessionResult, error) {
	c := callerOf(ctx)
	c.session = nil
	return &flight.CloseSessionResult{Status: flight.CloseSessionResultClosed}, c.store(ctx)
}
