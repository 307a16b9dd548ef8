package service

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"math"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/tablestore/tablestore/schema"
)

// ClientOptions configures [Dial].
type ClientOptions struct {
	// Token is the server's, if it has one.
	Token string
	// TLS, if set, secures the connection.
	TLS *tls.Config
}

// Client talks to a [Server] over Flight. It is safe for concurrent use, and
// connects again by itself. Its errors match the sentinels of package
// tablestore and of this one.
type Client struct {
	connection *grpc.ClientConn
	flight     flight.Client
	lookups    sync.Map // of *tableLookups, by the name that the caller gave
}

// Dial returns a client for the server at "host:port". It connects on first use.
func Dial(address string, options ClientOptions) (*Client, error) {
	transport := insecure.NewCredentials()
	if options.TLS != nil {
		transport = credentials.NewTLS(options.TLS)
	}
	dial := []grpc.DialOption{
		grpc.WithTransportCredentials(transport), grpc.WithDisableServiceConfig(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithStaticStreamWindowSize(streamWindowBytes), grpc.WithStaticConnWindowSize(connectionWindowBytes),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
	}
	if options.Token != "" {
		dial = append(dial, grpc.WithPerRPCCredentials(bearer(options.Token)))
	}
	connection, err := grpc.NewClient("dns:///"+address, dial...)
	if err != nil {
		return nil, err
	}
	return &Client{connection: connection, flight: flight.NewClientFromConn(connection, nil)}, nil
}

type bearer string

func (b bearer) RequireTransportSecurity() bool { return false }

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// Close ends the connection and all that runs on it.
func (c *Client) Close() error { return c.connection.Close() }

func act[Result any](ctx context.Context, c *Client, name string, request any) (result Result, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.flight.DoAction(ctx, &flight.Action{Type: actionPrefix + name, Body: body})
	if err != nil {
		return result, fromStatus(err)
	}
	answer, err := stream.Recv()
	if err != nil {
		return result, fromStatus(err)
	}
	err = json.Unmarshal(answer.Body, &result)
	return result, err
}

// Tables lists every table as "database.name", in order.
func (c *Client) Tables(ctx context.Context) ([]string, error) {
	answer, err := act[tablesAnswer](ctx, c, "tables", struct{}{})
	return answer.Tables, err
}

// Describe returns a table's full name and present schema.
func (c *Client) Describe(ctx context.Context, table string) (Description, error) {
	return act[Description](ctx, c, "describe", tableRequest{table})
}

// CreateTable creates a table, and its database if need be.
func (c *Client) CreateTable(ctx context.Context, table string, definition schema.Definition) (Description, error) {
	s, err := schema.New(definition)
	if err != nil {
		return Description{}, err
	}
	return act[Description](ctx, c, "create", Description{table, s})
}

// DropTable deletes a table with its history and its log.
func (c *Client) DropTable(ctx context.Context, table string) error {
	_, err := act[struct{}](ctx, c, "drop", tableRequest{table})
	return err
}

// Flush moves a table's acknowledged writes into a snapshot, where other engines see them.
func (c *Client) Flush(ctx context.Context, table string) error {
	_, err := act[struct{}](ctx, c, "flush", tableRequest{table})
	return err
}

// Delete removes the rows that match a SQL condition and returns their number.
func (c *Client) Delete(ctx context.Context, table, condition string) (int64, error) {
	answer, err := act[rowsAnswer](ctx, c, "delete", deleteRequest{table, condition})
	return answer.Rows, err
}

// Count returns the number of rows that Scan would.
func (c *Client) Count(ctx context.Context, q Query) (int64, error) {
	answer, err := act[rowsAnswer](ctx, c, "count", q)
	return answer.Rows, err
}

// SourcePosition returns how far a source has been applied (see [Advance]), or "" if it never was.
func (c *Client) SourcePosition(ctx context.Context, table, source string) (string, error) {
	answer, err := act[sourceAnswer](ctx, c, "source_position", sourceRequest{table, source})
	return answer.Position, err
}
