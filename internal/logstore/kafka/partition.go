package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/kafkaconn"
)

const (
	// retryFor outlasts the election of a new leader.
	retryFor = 30 * time.Second
	// missingFor gives a broker time to learn of a new topic, or of any after a restart.
	missingFor = time.Second

	// ListOffsets takes these in place of a time.
	latest, earliest = -1, -2
)

var errMissing = errs.Newf(errs.Corrupt, "the topic is missing")

// partition sends requests to the leader of a topic's only partition. The
// client's own producer and consumer will not do: they choose producer epochs
// and offsets by themselves, and cannot tell that they have reached the end.
type partition struct {
	client *kgo.Client
	topic  string
	name   string // for messages
	route  atomic.Pointer[route]
}

// route is where the partition was last found.
type route struct {
	leader   *kgo.Broker
	epoch    int32
	topicID  [16]byte
	replicas int
}

func connect(target *kafkaconn.Target, topic string) (*partition, error) {
	client, err := kgo.NewClient(target.Options(kgo.RequiredAcks(kgo.AllISRAcks()))...)
	if err != nil {
		return nil, err
	}
	return &partition{client: client, topic: topic, name: fmt.Sprintf("topic %s at %s", topic, target.Brokers[0])}, nil
}

// named adds the topic to an error that leaves the package.
func (p *partition) named(err error) error {
	if errors.Is(err, kgo.ErrClientClosed) {
		err = errs.Closed
	}
	if err != nil {
		err = fmt.Errorf("log %s: %w", p.name, err)
	}
	return err
}

func (p *partition) locate(ctx context.Context) (*route, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &p.topic}}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return nil, err
		}
		if old := p.route.Load(); old != nil && old.topicID != topic.TopicID {
			return nil, errs.Newf(errs.Corrupt, "the topic has been deleted and created again")
		}
		for _, found := range topic.Partitions {
			if found.Partition != 0 || found.Leader < 0 {
				continue
			}
			r := &route{p.client.Broker(int(found.Leader)), found.LeaderEpoch, topic.TopicID, len(found.Replicas)}
			// A new leader's high watermark may lag behind what its predecessor
			// acknowledged. It serves fetches meanwhile, but not this request.
			if _, err := p.listOffset(ctx, r, latest); err != nil {
				return nil, err
			}
			p.route.Store(r)
			return r, nil
		}
	}
	return nil, kerr.LeaderNotAvailable
}

// do repeats a request while the leader is moving or briefly out of reach.
func (p *partition) do(ctx context.Context, request func(*route) error) error {
	began, r := time.Now(), p.route.Load()
	var denied kafkaconn.Streak
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		var err error
		if r == nil {
			r, err = p.locate(ctx)
		}
		if err == nil {
			err = request(r)
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case denied.Exceeds(errors.Is(err, kerr.UnknownTopicOrPartition) && r == nil, missingFor):
			return errMissing
		case !p.transient(err) || time.Since(began) > retryFor:
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		r = nil
	}
}

func (p *partition) transient(err error) bool {
	if answer, ok := errors.AsType[*kerr.Error](err); ok {
		return answer.Retriable
	}
	// Brokers that have never answered are more likely misnamed than restarting.
	return p.route.Load() != nil && !errors.Is(err, errs.Corrupt) && !errors.Is(err, kgo.ErrClientClosed)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errNoAnswer = errors.New("the broker's answer leaves out the partition")

func (p *partition) listOffset(ctx context.Context, r *route, which int64) (int64, error) {
	part := kmsg.NewListOffsetsRequestTopicPartition()
	part.CurrentLeaderEpoch, part.Timestamp = r.epoch, which
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{part}}}
	response, err := request.RequestWith(ctx, r.leader)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

func (p *partition) offset(ctx context.Context, which int64) (offset int64, err error) {
	err = p.do(ctx, func(r *route) error {
		offset, err = p.listOffset(ctx, r, which)
		return err
	})
	return offset, err
}
