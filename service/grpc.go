package service

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	"github.com/tablestore/tablestore/internal/errs"
)

// Fixed windows bound what a stream buffers, and spare each lookup the ping by
// which gRPC would size them.
const streamWindowBytes, connectionWindowBytes = 1 << 20, 16 << 20

func (s *Server) serveFlight(listener net.Listener) error {
	guard := &guard{Server: s}
	sql, sessions := s.flightSQL()
	options := []grpc.ServerOption{
		sessions,
		grpc.UnaryInterceptor(guard.unary), grpc.StreamInterceptor(guard.stream),
		grpc.MaxRecvMsgSize(int(min(s.options.MaxRequestBytes, math.MaxInt32))),
		grpc.StaticStreamWindowSize(streamWindowBytes), grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.ConnectionTimeout(drainTimeout), grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
	if s.options.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.options.TLS)))
	}
	server := grpc.NewServer(options...)
	defer guard.handlers.Wait()
	flight.RegisterFlightServiceServer(server, &flightService{FlightServer: sql, server: s})
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		server.Stop()
		return err
	case <-s.draining.Done():
	}
	defer time.AfterFunc(drainTimeout, server.Stop).Stop()
	server.GracefulStop()
	return nil
}

// guard stands before every call of Flight and Flight SQL.
type guard struct {
	*Server
	handlers sync.WaitGroup
}

func (g *guard) enter(ctx context.Context) (release func(), err error) {
	if err := g.authenticate(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")); err != nil {
		return nil, err
	}
	return g.admit()
}

// contain keeps a library's panic at a malformed request from ending the others.
func (g *guard) contain(handle func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			g.options.Logger.Error("a request panicked", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the request failed: %v", cause)
		}
	}()
	return handle()
}

func (g *guard) report(err error) error {
	switch canceled := errors.Is(err, context.Canceled); {
	case err == nil:
		return nil
	case canceled && g.draining.Err() != nil:
		err = errDraining
	case !canceled:
		g.counters.failed.Add(1)
	}
	return toStatus(err)
}

func (g *guard) unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	release, err := g.enter(ctx)
	if err != nil {
		return nil, toStatus(err)
	}
	defer release()
	err = g.contain(func() (err error) {
		response, err = handler(ctx, request)
		return err
	})
	return response, g.report(err)
}

// stream runs the handler on a goroutine of its own, because only a return from
// here interrupts a send or a receive that is blocked.
func (g *guard) stream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	release, err := g.enter(stream.Context())
	if err != nil {
		return toStatus(err)
	}
	c := &call{ServerStream: stream, server: g.Server, stalled: time.NewTimer(math.MaxInt64)}
	defer c.stalled.Stop()
	c.ctx = context.WithValue(stream.Context(), callKey{}, c)
	done := make(chan error, 1)
	g.handlers.Go(func() {
		err := g.contain(func() error { return handler(service, c) })
		release()
		done <- err
	})
	for draining := g.draining.Done(); ; draining = nil {
		select {
		case err := <-done:
			return g.report(err)
		case <-c.stalled.C:
			return g.report(errs.Newf(context.DeadlineExceeded, "the client has stalled for %v", g.options.StallTimeout))
		case <-draining:
			if c.openEnded.Load() && c.receiving.Load() {
				return toStatus(errDraining)
			}
		}
	}
}

type callKey struct{}

// call is a stream that tells its guard when it waits for the client.
type call struct {
	grpc.ServerStream
	server               *Server
	ctx                  context.Context
	stalled              *time.Timer
	openEnded, receiving atomic.Bool
}

func (c *call) Context() context.Context { return c.ctx }

func (c *call) SendMsg(message any) error {
	c.stalled.Reset(c.server.options.StallTimeout)
	defer c.stalled.Stop()
	return c.ServerStream.SendMsg(message)
}

func (c *call) RecvMsg(message any) error {
	if err := c.receive(message); err != nil {
		return err
	}
	return c.server.checkMessage(message)
}

// receive waits without limit only in an open-ended stream.
func (c *call) receive(message any) error {
	if !c.openEnded.Load() {
		c.stalled.Reset(c.server.options.StallTimeout)
		defer c.stalled.Stop()
		return c.ServerStream.RecvMsg(message)
	}
	c.receiving.Store(true)
	defer c.receiving.Store(false)
	if c.server.draining.Err() != nil {
		return errDraining
	}
	return c.ServerStream.RecvMsg(message)
}
