package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc/internal/broker"
	"github.com/tablestore/tablestore/internal/errs"
)

// A transaction carries the stream's position as the metadata of a group's
// offset for the topic's first partition. The group has no members.

func (p *producer) transactional() bool { return p.id != "" }

func (p *producer) transactionOptions() []kgo.Opt {
	// The client commits offsets only for a group that it consumes in, so they are
	// committed by hand, in the one form of transactions that all brokers have.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.Produce), 11)
	versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 4)
	versions.SetMaxKeyVersion(int16(kmsg.EndTxn), 4)
	return []kgo.Opt{
		kgo.MaxVersions(versions), kgo.TransactionalID(p.id), kgo.TransactionTimeout(p.transactionTimeout),
		kgo.ConcurrentTransactionsBackoff(2 * time.Millisecond),
	}
}

// claim fences earlier sinks, ends their transaction, and returns the position
// that they committed. Unless it is to resume, it erases that position instead.
func (p *producer) claim(ctx context.Context, resume bool) (position tablestore.Position, err error) {
	admin := kadm.NewClient(p.topic.client)
	err = p.topic.retry(ctx, func(ctx context.Context) error {
		if _, _, err := p.client.ProducerID(ctx); err != nil {
			return err
		}
		fetched, err := admin.FetchOffsets(kadm.RequireStable(ctx), p.id)
		stored, _ := fetched.Lookup(p.topic.name, 0)
		if position = tablestore.Position(stored.Metadata); errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		if err := cmp.Or(err, fetched.Error()); err != nil || resume || position == "" {
			return err
		}
		var blank kadm.Offsets
		blank.AddOffset(p.topic.name, 0, 0, -1)
		position = ""
		return admin.CommitAllOffsets(ctx, p.id, blank)
	})
	if errors.Is(err, kerr.InvalidTransactionTimeout) {
		return "", errs.Newf(errs.Invalid, "transaction_timeout=%s is above the brokers' transaction.max.timeout.ms; give a lower one in the URL", p.transactionTimeout)
	} else if err != nil {
		return "", fmt.Errorf("cannot start transactions as %q: %w", p.id, err)
	}
	return position, nil
}

func (p *producer) commit(ctx context.Context, position tablestore.Position) error {
	id, epoch, err := p.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = p.id, p.id, id, epoch
	store := kmsg.NewPtrTxnOffsetCommitRequest()
	store.TransactionalID, store.Group, store.ProducerID, store.ProducerEpoch = p.id, p.id, id, epoch
	store.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
		Topic: p.topic.name, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{LeaderEpoch: -1, Metadata: new(string(position))}},
	}}
	err = p.topic.retryWhile(ctx, brokerAway, func(ctx context.Context) error {
		added, err := add.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(added.ErrorCode); err != nil {
			return err
		}
		stored, err := store.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		if len(stored.Topics) != 1 || len(stored.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		return kerr.ErrorForCode(stored.Topics[0].Partitions[0].ErrorCode)
	})
	if err != nil {
		return err
	}
	if err := p.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return err
	}
	p.began = time.Time{}
	return nil
}

// abort ends an open transaction, which holds up the topic's readers. If that
// fails, the next sink or the transaction's timeout ends it.
func (p *producer) abort(ctx context.Context) {
	if p.began.IsZero() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, broker.StopGrace)
	defer cancel()
	if p.client.AbortBufferedRecords(ctx) == nil {
		_ = p.client.EndTransaction(ctx, kgo.TryAbort)
	}
}

// explain tells apart the two causes for which brokers fence a producer.
func (p *producer) explain(err error) error {
	switch {
	case !errors.Is(err, kerr.ProducerFenced) && !errors.Is(err, kerr.InvalidProducerEpoch):
		return err
	case !p.began.IsZero() && time.Since(p.began) >= p.transactionTimeout:
		return fmt.Errorf("a change took longer to send than transaction_timeout=%s and was withdrawn; raise that, or send it without transactional=true: %w", p.transactionTimeout, err)
	}
	return errs.Newf(errs.Fenced, "a newer sink has taken over the transactional id %q", p.id)
}
