package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tablestore/tablestore/internal/errs"
)

const (
	maxMessageBytes = 1 << 20
	messageOverhead = batchOverhead + headerBytes + maxOwnerNameBytes
)

// required is the configuration under which Kafka itself deletes nothing.
var required = [][2]string{
	{"cleanup.policy", "delete"},
	{"retention.ms", "-1"},
	{"retention.bytes", "-1"},
	{"unclean.leader.election.enable", "false"},
}

// inSync is the fewest replicas that may acknowledge a write.
func inSync(replicas int) int { return max(1, min(2, replicas-1)) }

// Create creates the topic.
func (l *topicLog) Create(ctx context.Context) error { return l.named(l.create(ctx)) }

func (l *topicLog) create(ctx context.Context) error {
	admin := kadm.NewClient(l.client)
	cluster, err := admin.BrokerMetadata(ctx)
	if err != nil {
		return err
	}
	replicas := cmp.Or(l.replicas, min(3, len(cluster.Brokers)))
	configs := map[string]*string{"min.insync.replicas": new(strconv.Itoa(inSync(replicas)))}
	for _, setting := range required {
		configs[setting[0]] = &setting[1]
	}
	// It exists if an answer was lost and the request repeated.
	if created, err := admin.CreateTopic(ctx, 1, int16(replicas), configs, l.topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("cannot create it: %w %s", err, created.ErrMessage)
	}
	if _, err = l.checkTopic(ctx); errors.Is(err, errs.Invalid) { // the cluster overrode a setting
		return errors.Join(err, l.Drop(ctx))
	}
	return err
}

// checkTopic refuses a topic that could lose records, and returns how many
// bytes of a record fit one of its messages.
func (p *partition) checkTopic(ctx context.Context) (partBytes int, err error) {
	var found *route
	settings := map[string]string{}
	err = p.do(ctx, func(r *route) error {
		all, err := kadm.NewClient(p.client).DescribeTopicConfigs(ctx, p.topic)
		if err != nil {
			return err
		}
		topic, err := all.On(p.topic, nil)
		for _, config := range topic.Configs {
			settings[config.Key] = config.MaybeValue()
		}
		found = r
		return cmp.Or(err, topic.Err)
	})
	if err != nil {
		return 0, err
	}
	return checkSettings(p.topic, settings, found.replicas)
}

func checkSettings(topic string, settings map[string]string, replicas int) (partBytes int, err error) {
	var has, cure []string
	refuse := func(name, want string) {
		has, cure = append(has, name+"="+settings[name]), append(cure, name+"="+want)
	}
	for _, setting := range required {
		if got, known := settings[setting[0]]; known && got != setting[1] {
			refuse(setting[0], setting[1])
		}
	}
	if n, err := strconv.Atoi(settings["min.insync.replicas"]); err == nil && n < inSync(replicas) {
		refuse("min.insync.replicas", strconv.Itoa(inSync(replicas)))
	}
	limit, err := strconv.Atoi(settings["max.message.bytes"])
	if err != nil || limit < 2*messageOverhead {
		refuse("max.message.bytes", strconv.Itoa(maxMessageBytes))
	}
	if cure != nil {
		return 0, errs.Newf(errs.Invalid, "with %s it may not keep every record; run kafka-configs.sh --bootstrap-server HOST:PORT --alter --topic %s --add-config %s",
			strings.Join(has, " and "), topic, strings.Join(cure, ","))
	}
	return min(limit, maxMessageBytes) - messageOverhead, nil
}

func (l *topicLog) Drop(ctx context.Context) error {
	if _, err := kadm.NewClient(l.client).DeleteTopic(ctx, l.topic); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return l.named(err)
	}
	return nil
}

func (l *topicLog) Trim(ctx context.Context, before int64) error {
	end, err := l.Bounds(ctx, 0)
	keep := min(before, end) - 1 // see firstKept
	if err != nil || keep <= 0 {
		return err
	}
	var offsets kadm.Offsets
	offsets.AddOffset(l.topic, 0, keep, -1)
	return l.named(l.do(ctx, func(*route) error {
		deleted, err := kadm.NewClient(l.client).DeleteRecords(ctx, offsets)
		return cmp.Or(err, deleted.Error())
	}))
}

// storedBytes is the size of the largest replica, or 0 without the right to ask.
func (p *partition) storedBytes(ctx context.Context) (size int64) {
	var set kadm.TopicsSet
	set.Add(p.topic, 0)
	all, _ := kadm.NewClient(p.client).DescribeAllLogDirs(ctx, set)
	for _, dirs := range all {
		size = max(size, dirs.Size())
	}
	return size
}
