package service

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
)

// Errors to test for with errors.Is, beside those of package tablestore.
var (
	// ErrDenied means that the token is missing or wrong, or that the service is read-only.
	ErrDenied = errors.New("denied")
	// ErrBusy means that the service is at a limit. Nothing was done, and a retry may succeed.
	ErrBusy = errors.New("busy")
	// ErrUnavailable means that the service is stopping or cannot be reached.
	ErrUnavailable = errors.New("unavailable")
)

var (
	errNoToken  = errors.New("the token is missing or wrong")
	errDraining = errs.Newf(ErrUnavailable, "the service is stopping")
	// An Arrow stream has one schema, so it cannot go on.
	errColumnsChanged = errs.Newf(tablestore.ErrConflict, "the table's columns have changed: open the stream again")
)

const errorDomain = "tablestore"

// kinds carry errors over gRPC. The first that matches gives the code.
var kinds = []struct {
	err    error
	code   codes.Code
	reason string
}{
	{errNoToken, codes.Unauthenticated, "NO_TOKEN"},
	{errColumnsChanged, codes.Aborted, "COLUMNS_CHANGED"},
	{ErrDenied, codes.PermissionDenied, "DENIED"},
	{ErrBusy, codes.Unavailable, "BUSY"},
	{ErrUnavailable, codes.Unavailable, "UNAVAILABLE"},
	{tablestore.ErrUnclear, codes.Unknown, "UNCLEAR"},
	{tablestore.ErrDiverged, codes.DataLoss, "DIVERGED"},
	{tablestore.ErrCorrupt, codes.DataLoss, "CORRUPT"},
	{tablestore.ErrFenced, codes.Aborted, "FENCED"},
	{tablestore.ErrConflict, codes.Aborted, "CONFLICT"},
	{tablestore.ErrExpired, codes.OutOfRange, "EXPIRED"},
	{tablestore.ErrNotFound, codes.NotFound, "NOT_FOUND"},
	{tablestore.ErrExists, codes.AlreadyExists, "EXISTS"},
	{tablestore.ErrInvalid, codes.InvalidArgument, "INVALID"},
	{errors.ErrUnsupported, codes.Unimplemented, "UNSUPPORTED"},
	{tablestore.ErrClosed, codes.Unavailable, "CLOSED"},
	{context.DeadlineExceeded, codes.DeadlineExceeded, "DEADLINE"},
	{context.Canceled, codes.Canceled, "CANCELED"},
}

// maxMessageBytes keeps a status within what gRPC clients accept as headers.
const maxMessageBytes = 1500

// toStatus is applied to whatever a Flight or Flight SQL handler returns.
func toStatus(err error) error {
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			message := err.Error()
			message = strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "\uFFFD")
			s, _ := status.New(kind.code, message).WithDetails(&errdetails.ErrorInfo{Domain: errorDomain, Reason: kind.reason}) // fails only for the code OK
			return s.Err()
		}
	}
	return err
}

// fromStatus gives a client the error that the server had.
func fromStatus(err error) error {
	var carrier interface{ GRPCStatus() *status.Status }
	if !errors.As(err, &carrier) {
		return err
	}
	s := carrier.GRPCStatus()
	return errs.Newf(kindOf(s), "%s", s.Message())
}

func kindOf(s *status.Status) error {
	for _, detail := range s.Details() {
		info, _ := detail.(*errdetails.ErrorInfo)
		for _, kind := range kinds {
			switch {
			case info.GetDomain() != errorDomain || info.GetReason() != kind.reason:
			case kind.code == codes.Unauthenticated:
				return ErrDenied
			default:
				return kind.err
			}
		}
	}
	// These come from gRPC itself.
	switch s.Code() {
	case codes.Unavailable:
		return ErrUnavailable
	case codes.ResourceExhausted:
		return tablestore.ErrInvalid
	case codes.Canceled:
		return context.Canceled
	case codes.DeadlineExceeded:
		return context.DeadlineExceeded
	}
	return s.Err()
}
