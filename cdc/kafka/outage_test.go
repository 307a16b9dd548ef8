package kafka

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestReaderOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &reader{topic: &topic{timeout: 2 * time.Minute}}
		for i, phase := range []struct {
			outcome error
			checks  int
			failure string
		}{
			{io.EOF, 60, ""}, {kerr.UnknownTopicOrPartition, 3, ""}, {nil, 1, ""},
			{io.EOF, 125, "no answer for 2m"}, {nil, 1, ""},
			{kerr.UnknownTopicOrPartition, 10, "deleted"},
		} {
			var err error
			for n := 0; n < phase.checks && err == nil; n++ {
				time.Sleep(checkEvery)
				err = r.endure(phase.outcome)
			}
			if (err == nil) != (phase.failure == "") || err != nil && !strings.Contains(err.Error(), phase.failure) {
				t.Fatalf("phase %d ends with %v, want %q", i, err, phase.failure)
			}
		}
	})
}

func TestRefusedConnectionIsTriedAgain(t *testing.T) {
	client, err := kgo.NewClient(kgo.Dialer(func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}), kgo.RetryBackoffFn(func(int) time.Duration { return 0 }))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	tries := 0
	err = (&topic{timeout: time.Minute}).retryWhile(t.Context(), brokerAway, func(ctx context.Context) error {
		if tries++; tries == 3 {
			return kerr.ProducerFenced
		}
		_, err := kmsg.NewPtrAddOffsetsToTxnRequest().RequestWith(ctx, client)
		return err
	})
	if tries != 3 || !errors.Is(err, kerr.ProducerFenced) {
		t.Errorf("got %v after %d tries", err, tries)
	}
}
