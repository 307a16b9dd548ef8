package logs_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
)

func client(t testing.TB, options ...kgo.Opt) *kgo.Client {
	c := must(kgo.NewClient(append(options, kgo.SeedBrokers(harness.Server(t, "kafka")))...))
	t.Cleanup(c.Close)
	return c
}

func wantError(t *testing.T, err, kind error, mention string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mention) {
		t.Fatalf("got error %v, want %v that mentions %q", err, kind, mention)
	}
}

func own(t testing.TB, log logstore.Log, texts ...string) logstore.Appender {
	a := must(log.Own(t.Context(), logstore.Owner{Name: "writer"}))
	for _, text := range texts {
		must(a.Append(t.Context(), []byte(text)))
	}
	return a
}

func wantText(t *testing.T, log logstore.Log, from int64, want string) {
	t.Helper()
	r := log.Open(from)
	defer func() { harness.Check(t, r.Close()) }()
	var got []byte
	for record, err := r.Next(t.Context()); !errors.Is(err, io.EOF); record, err = r.Next(t.Context()) {
		harness.Check(t, err)
		got, from = append(got, record.Data...), record.Next
	}
	if end := must(log.Bounds(t.Context(), 0)); string(got) != want || end != from {
		t.Fatalf("read %.40q up to %d of %d, want %.40q", got, from, end, want)
	}
}

func highWatermark(t *testing.T, topic string) int64 {
	listed, _ := must(kadm.NewClient(client(t)).ListEndOffsets(t.Context(), topic)).Lookup(topic, 0)
	harness.Check(t, listed.Err)
	return listed.Offset
}

// configure returns once the broker reports the setting.
func configure(t *testing.T, topic, name, value string) {
	admin := kadm.NewClient(client(t))
	harness.Check(t, must(admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic))[0].Err)
	for {
		for _, config := range must(admin.DescribeTopicConfigs(t.Context(), topic))[0].Configs {
			if config.Key == name && config.MaybeValue() == value {
				return
			}
		}
	}
}

func TestBrokerRefusesTheOlderEpoch(t *testing.T) {
	t.Parallel()
	topic, open := newTopic(t)
	old := own(t, open(), "a")
	own(t, open())
	before := highWatermark(t, topic)
	_, err := old.Append(t.Context(), []byte("lost"))
	wantError(t, err, errs.Fenced, topic)
	if after := highWatermark(t, topic); after != before {
		t.Fatalf("the broker took %d messages from the displaced owner", after-before)
	}
}

// A broker forgets idle transactional ids and producers, and then takes an old
// owner's messages. Here it is an owner whose successor has another producer
// id, which is what the successor gets once the transactional id has expired.
func TestOwnerIsFencedWithoutTheBroker(t *testing.T) {
	t.Parallel()
	for _, trimmed := range []bool{false, true} {
		topic, open := newTopic(t)
		old := own(t, open(), "a")
		// The same steps give the same offsets in a second topic, from which a
		// plain producer copies the successor's messages.
		source, openSource := newTopic(t)
		own(t, openSource(), "a")
		end := own(t, openSource(), "b").End()
		consumer := client(t, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{source: {0: kgo.NewOffset().At(old.End())}}))
		for at := old.End(); at < end; at++ {
			value := consumer.PollRecords(t.Context(), 1).Records()[0].Value
			harness.Check(t, consumer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: value}).FirstErr())
		}
		from, want := int64(0), "ab"
		if trimmed {
			harness.Check(t, open().Trim(t.Context(), end))
			from, want = end, ""
		}
		_, err := old.Append(t.Context(), []byte("lost"))
		wantError(t, err, errs.Fenced, topic)
		if highWatermark(t, topic) != end+1 {
			t.Fatal("the broker refused the message, so the slot was not put to the test")
		}
		wantText(t, open(), from, want)
		own(t, open(), "c")
		wantText(t, open(), from, want+"c")
	}
}

func TestStrayMessagesDisturbNobody(t *testing.T) {
	t.Parallel()
	topic, open := newTopic(t)
	a, stranger := own(t, open(), "a"), client(t)
	for _, text := range []string{"b", "c"} {
		must(a.Append(t.Context(), []byte(text)))
		harness.Check(t, stranger.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("hello")}, &kgo.Record{Topic: topic}).FirstErr())
	}
	wantText(t, open(), 0, "abc")
	harness.Check(t, a.Close(t.Context()))
	must(open().Own(t.Context(), logstore.Owner{Name: "another"}))
}

// interrupted ends once a log has grown.
type interrupted struct {
	context.Context
	grown func() bool
}

func (c interrupted) Err() error {
	if c.grown() {
		return context.Canceled
	}
	return nil
}

func TestUnfinishedRecordIsNeverRead(t *testing.T) {
	t.Parallel()
	topic, open := newTopic(t)
	configure(t, topic, "max.message.bytes", "10000")
	a := own(t, open(), "a")
	large := bytes.Repeat([]byte("0123456789"), 5000)
	_, err := a.Append(interrupted{t.Context(), func() bool { return highWatermark(t, topic) >= a.End()+2 }}, large)
	wantError(t, err, context.Canceled, topic)
	wantText(t, open(), 0, "a")
	own(t, open(), string(large))
	wantText(t, open(), 0, "a"+string(large))
}

func TestTopicThatWouldLoseRecordsIsRefused(t *testing.T) {
	t.Parallel()
	topic, open := newTopic(t)
	for _, s := range [][3]string{{"retention.ms", "86400000", "-1"}, {"retention.bytes", "1000000", "-1"}, {"cleanup.policy", "compact", "delete"}} {
		configure(t, topic, s[0], s[1])
		_, err := open().Own(t.Context(), logstore.Owner{})
		wantError(t, err, errs.Invalid, "--topic "+topic+" --add-config "+s[0]+"="+s[2])
		configure(t, topic, s[0], s[2])
	}
	own(t, open(), "a")
}

func TestDeletedMessagesAreAnError(t *testing.T) {
	t.Parallel()
	topic, open := newTopic(t)
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, own(t, open(), "a", "b").End(), -1)
	harness.Check(t, must(kadm.NewClient(client(t)).DeleteRecords(t.Context(), offsets)).Error())
	_, err := open().Open(0).Next(t.Context())
	wantError(t, err, errs.Expired, topic)
	_, err = open().Bounds(t.Context(), 0)
	wantError(t, err, errs.Corrupt, topic)
	_, err = open().Own(t.Context(), logstore.Owner{})
	wantError(t, err, errs.Corrupt, topic)
}

func TestCreateNamesWhatFails(t *testing.T) {
	t.Parallel()
	warehouse := harness.Open(t, t.TempDir())
	_, err := warehouse.CreateTable(t.Context(), "t", definition(kafkaURL(t)+"?replicas=2"))
	wantError(t, err, kerr.InvalidReplicationFactor, "cannot create")

	// This server hangs up on everyone.
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { harness.Check(t, listener.Close()) }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	_, err = warehouse.CreateTable(t.Context(), "t", definition("kafka://"+listener.Addr().String()))
	if err == nil || !strings.Contains(err.Error(), listener.Addr().String()) {
		t.Fatalf("got %v, want an error that names the broker", err)
	}
	if tables := must(warehouse.Tables(t.Context())); len(tables) > 0 {
		t.Fatalf("tables were created: %v", tables)
	}
}
