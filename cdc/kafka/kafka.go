// Package kafka applies a topic's messages to a table, and sends a table's
// changes to a topic.
//
// A source stores its offsets with the rows, so each message is applied once.
// A sink's consumer never passes what the brokers have acknowledged.
//
// A topic is named by kafka://HOST:PORT[,HOST:PORT]/TOPIC[?NAME=VALUE&…].
// docs/kafka.md lists the parameters. Credentials come from the environment.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/kafkaconn"
)

const (
	// connectTimeout bounds the first request, so that a wrong address fails soon.
	connectTimeout = 10 * time.Second
	retryPause     = 50 * time.Millisecond
)

// topic is a connection for questions about one topic.
type topic struct {
	name    string
	url     *kafkaconn.Target
	client  *kgo.Client
	timeout time.Duration // how long the brokers may be away
}

// layout is what the brokers say of a topic.
type layout struct {
	id      [16]byte // zero before Kafka 2.8
	leaders []int32  // by partition
}

// parse reads a URL that may have the named parameters. It dials nothing.
func parse(url string, parameters ...string) (t *topic, err error) {
	t = new(topic)
	if t.url, err = kafkaconn.Parse(url, append(parameters, "timeout")...); err != nil {
		return nil, err
	}
	if t.name = t.url.Path; t.name == "" {
		return nil, errs.Newf(errs.Invalid, "Kafka URL: it names no topic, as in kafka://HOST:PORT/TOPIC")
	}
	t.timeout, err = t.duration("timeout", 2*time.Minute)
	return t, err
}

func (t *topic) duration(parameter string, fallback time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(cmp.Or(t.url.Params[parameter], fallback.String()))
	if err != nil || d < time.Second || d > 24*time.Hour {
		return 0, badParameter(parameter, "a duration from 1s to 24h")
	}
	return d, nil
}

func badParameter(name, want string) error {
	return errs.Newf(errs.Invalid, "Kafka URL: %s must be %s", name, want)
}

// connect proves that a broker answers and accepts the credentials.
func (t *topic) connect(ctx context.Context) (err error) {
	if t.client, err = kgo.NewClient(t.url.Options(kgo.MetadataMinAge(retryPause))...); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err = t.client.Ping(limited); err == nil {
		return nil
	}
	t.client.Close()
	return cmp.Or(ctx.Err(), fmt.Errorf("cannot connect (check the address and the parameters tls and sasl): %w", err))
}

func (t *topic) describe(ctx context.Context) (layout, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return layout{}, err
	}
	if len(response.Topics) != 1 {
		return layout{}, errNoAnswer
	}
	answer := response.Topics[0]
	l := layout{id: answer.TopicID, leaders: make([]int32, len(answer.Partitions))}
	for _, p := range answer.Partitions {
		if p.Partition < 0 || int(p.Partition) >= len(l.leaders) {
			return layout{}, errNoAnswer
		}
		l.leaders[p.Partition] = p.Leader
	}
	return l, kerr.ErrorForCode(answer.ErrorCode)
}

var errNoAnswer = errors.New("the broker's answer is incomplete")

// retry repeats a request for as long as Kafka says that it may yet succeed.
func (t *topic) retry(ctx context.Context, request func(context.Context) error) error {
	return t.retryWhile(ctx, retriable, request)
}

func retriable(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions)
}

// brokerAway is also true of a broker that is down. The client gives up on one
// that refuses connections at once, and on others after 30 seconds.
func brokerAway(err error) bool {
	return retriable(err) || kgo.IsRetryableBrokerErr(err) || errors.As(err, new(*net.OpError))
}

func (t *topic) retryWhile(ctx context.Context, passing func(error) bool, request func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	for {
		err := request(limited)
		if !passing(err) {
			return err
		}
		select {
		case <-limited.Done():
			return cmp.Or(ctx.Err(), err)
		case <-time.After(retryPause):
		}
	}
}

// named puts the topic's address before an error.
func (t *topic) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", t.url, err)
}
