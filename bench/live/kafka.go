package live

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tablestore/tablestore/bench/harness"
	_ "github.com/tablestore/tablestore/driver/kafka" // registers kafka://
)

var onKafka = backEnd{
	place: func(j *harness.Job) error {
		broker, err := address("TABLESTORE_TEST_KAFKA")
		j.Args["broker"], j.Args["log"] = broker, "kafka://"+broker
		return err
	},
	floors:  []floor{{"Produce and fetch", kafkaFloor}},
	targets: remoteTargets,
}

// kafkaFloor times a message from its producer to a consumer that is waiting for it.
var kafkaFloor = harness.Task("floor-kafka", func(ctx context.Context, j *harness.Job, r *harness.Result) (err error) {
	broker, topic := kgo.SeedBrokers(j.Args["broker"]), j.Database
	producer, err := kgo.NewClient(broker, kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer producer.Close()
	admin := kadm.NewClient(producer)
	if _, err := admin.CreateTopic(ctx, 1, -1, nil, topic); err != nil {
		return err
	}
	defer func() {
		_, deleteErr := admin.DeleteTopic(context.WithoutCancel(ctx), topic)
		err = errors.Join(err, deleteErr)
	}()
	consumer, err := kgo.NewClient(broker, kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer consumer.Close()
	return timeFloor(j, r, func(_ int, row []byte) error {
		fetching, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		producer.Produce(ctx, &kgo.Record{Topic: topic, Value: row}, func(_ *kgo.Record, err error) {
			if err != nil {
				fail(err)
			}
		})
		for {
			fetches := consumer.PollFetches(fetching)
			if err := errors.Join(context.Cause(fetching), fetches.Err()); err != nil || fetches.NumRecords() > 0 {
				return err
			}
		}
	})
})
