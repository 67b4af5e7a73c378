package flight

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

// Limits bound what clients leave behind. Counts and sizes are for each token.
type Limits struct {
	// Tickets may wait to be fetched, each for TicketLife.
	Tickets    int
	TicketLife time.Duration
	// Unattended statements, over all tokens, may go on running for longer than
	// Grace with nobody fetching them. Each holds one of the places of running queries.
	Unattended int
	Grace      time.Duration
	// Prepared statements of PreparedBytes in all are kept until unused for PreparedLife.
	Prepared      int
	PreparedBytes int
	PreparedLife  time.Duration
}

// DefaultLimits are well above what drivers and connection pools need.
var DefaultLimits = Limits{
	Tickets: 1024, TicketLife: time.Minute,
	Unattended: 4, Grace: 5 * time.Second,
	Prepared: 10_000, PreparedBytes: 256 << 20, PreparedLife: 12 * time.Hour,
}

const (
	// maxMessageBytes bounds a client's message, and the parameters of one call.
	maxMessageBytes = 64 << 20
	// maxCalls bounds the calls in flight on one connection.
	maxCalls = 4096
	// A fixed window spares each call the pings by which gRPC sizes one.
	windowBytes      = 4 << 20
	writeBufferBytes = 512 << 10
)

// Config wires a Server.
type Config struct {
	Queries *query.Service
	Guard   *auth.Guard
	// TLS is nil for plain text.
	TLS    *tls.Config
	Limits Limits
	Log    *slog.Logger
}

// Server answers Flight calls.
type Server struct {
	Config
	grpc *grpc.Server

	tickets  *shelf[*execution]
	prepared *shelf[*prepared]
	// streaming holds the *execution of each ticket that is being fetched.
	streaming  sync.Map
	unattended chan struct{}
	producers  sync.WaitGroup

	// calls ends every call, while its connection can still carry the error.
	calls       context.Context
	cancelCalls context.CancelFunc
}

// New returns a server that is ready to Serve.
func New(cfg Config) *Server {
	s := &Server{
		Config:     cfg,
		tickets:    newShelf(cfg.Limits.Tickets, 0, cfg.Limits.TicketLife, func(e *execution) { e.cancel(errAbandoned) }),
		prepared:   newShelf(cfg.Limits.Prepared, cfg.Limits.PreparedBytes, cfg.Limits.PreparedLife, func(*prepared) {}),
		unattended: make(chan struct{}, cfg.Limits.Unattended),
	}
	s.calls, s.cancelCalls = context.WithCancel(context.Background())
	options := []grpc.ServerOption{
		grpc.UnaryInterceptor(s.interceptUnary),
		grpc.StreamInterceptor(s.interceptStream),
		grpc.ForceServerCodecV2(newCodec()),
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.MaxConcurrentStreams(maxCalls),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(windowBytes),
		grpc.WriteBufferSize(writeBufferBytes),
		// Workers keep their stacks, which planning would otherwise grow on every call.
		grpc.NumStreamWorkers(uint32(runtime.GOMAXPROCS(0))),
		grpc.WaitForHandlers(true),
		// Pings find a client that vanished without a word, which cancels its calls.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
	if cfg.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(cfg.TLS)))
	}
	s.grpc = grpc.NewServer(options...)
	flight.RegisterFlightServiceServer(s.grpc, &router{FlightServer: flightsql.NewFlightServer(newSQLServer(s)), Server: s})
	return s
}

// Serve answers calls until Shutdown.
func (s *Server) Serve(listener net.Listener) error { return s.grpc.Serve(listener) }

// Shutdown gives running calls a time to finish, cancels the rest, and gives those
// a time to answer. When it returns, no statement is running.
func (s *Server) Shutdown(finish, answer time.Duration) {
	defer time.AfterFunc(finish, s.cancelCalls).Stop()
	defer time.AfterFunc(finish+answer, s.grpc.Stop).Stop()
	s.grpc.GracefulStop()
	s.tickets.clear()
	s.prepared.clear()
	s.producers.Wait()
}

func (s *Server) interceptUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
	err = s.intercept(ctx, func(ctx context.Context) (err error) {
		reply, err = handler(ctx, request)
		return err
	})
	return reply, err
}

func (s *Server) interceptStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return s.intercept(stream.Context(), func(ctx context.Context) error { return handler(service, admittedStream{stream, ctx}) })
}

// intercept is the one door: every call is authenticated, and leaves with a status.
func (s *Server) intercept(ctx context.Context, handle func(context.Context) error) (err error) {
	defer func() { err = s.status(ctx, err) }()
	defer fault.Recover(s.Log, &err)
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.calls, func() { cancel(fault.ErrStopping) })()
	admitted, err := s.admit(call)
	if err != nil {
		return err
	}
	return handle(admitted)
}

type admittedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s admittedStream) Context() context.Context { return s.ctx }
