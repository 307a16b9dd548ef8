// Package kafkaconn turns a kafka:// URL and the environment into client options.
//
// A URL is stored and printed, so it holds no secret: credentials come from the
// environment alone, and no error repeats one.
package kafkaconn

import (
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/tablestore/tablestore/internal/clienttls"
	"github.com/tablestore/tablestore/internal/errs"
)

const (
	envUser     = "TABLESTORE_KAFKA_USER"
	envPassword = "TABLESTORE_KAFKA_PASSWORD"
	envCA       = "TABLESTORE_KAFKA_CA_FILE"
	envCert     = "TABLESTORE_KAFKA_CERT_FILE"
	envKey      = "TABLESTORE_KAFKA_KEY_FILE"
)

// MaxTopicBytes is Kafka's limit on a topic's name.
const MaxTopicBytes = 249

// Target is what a URL names.
type Target struct {
	Brokers []string
	// Path follows the brokers and their slash. It is empty or a valid topic name.
	Path string
	// Params holds those of the caller's own parameters that the URL has.
	Params map[string]string

	options []kgo.Opt
}

// Parse reads kafka://HOST:PORT[,HOST:PORT][/PATH][?NAME=VALUE&…]. It knows the
// parameters tls and sasl, passes on those named in own, and refuses any other.
func Parse(location string, own ...string) (*Target, error) {
	rest, ok := strings.CutPrefix(location, "kafka://")
	if !ok {
		return nil, invalid("it must start with kafka://")
	}
	if strings.Contains(rest, "@") {
		return nil, invalid("it must not hold credentials: set %s and %s", envUser, envPassword)
	}
	rest, query, _ := strings.Cut(rest, "?")
	hosts, path, _ := strings.Cut(rest, "/")
	t := &Target{Brokers: strings.Split(hosts, ","), Path: path}
	for i, broker := range t.Brokers {
		host, port, _ := net.SplitHostPort(broker) // both are empty on an error
		if n, err := strconv.ParseUint(port, 10, 16); host == "" || err != nil || n == 0 {
			return nil, invalid("broker %d is not of the form HOST:PORT", i+1)
		}
	}
	if len(path) > MaxTopicBytes || strings.ContainsFunc(path, outsideTopicName) || path == "." || path == ".." {
		return nil, invalid("a topic's name has at most %d letters, digits, '.', '_' and '-', and is not '.' or '..'", MaxTopicBytes)
	}
	var err error
	if t.Params, err = parameters(query, append([]string{"tls", "sasl"}, own...)); err != nil {
		return nil, err
	}
	t.options = []kgo.Opt{kgo.SeedBrokers(t.Brokers...), kgo.ClientID("tablestore"), kgo.DisableClientMetrics()}
	if err := t.secure(); err != nil {
		return nil, err
	}
	return t, nil
}

// Options returns the options that reach the brokers, followed by more.
func (t *Target) Options(more ...kgo.Opt) []kgo.Opt { return slices.Concat(t.options, more) }

// String names the brokers and the path, for messages.
func (t *Target) String() string {
	return strings.TrimSuffix("kafka://"+strings.Join(t.Brokers, ",")+"/"+t.Path, "/")
}

func invalid(format string, args ...any) error {
	return errs.Newf(errs.Invalid, "Kafka URL: "+format, args...)
}

func outsideTopicName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
}

func parameters(query string, known []string) (map[string]string, error) {
	values, err := url.ParseQuery(query)
	if err != nil { // it may quote a value
		return nil, invalid("its parameters are not of the form NAME=VALUE&NAME=VALUE")
	}
	params := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return nil, invalid("unknown parameter %q: the parameters are %s, and credentials come from %s and %s",
				name, strings.Join(known, ", "), envUser, envPassword)
		}
		if len(values[name]) > 1 || values[name][0] == "" {
			return nil, invalid("parameter %q needs exactly one value", name)
		}
		params[name] = values[name][0]
	}
	return params, nil
}

// secure turns the parameters tls and sasl into options.
func (t *Target) secure() error {
	switch t.Params["tls"] {
	case "", "false":
	case "true":
		config, err := clienttls.Config(envCA, envCert, envKey)
		if err != nil {
			return err
		}
		t.options = append(t.options, kgo.DialTLSConfig(config))
	default:
		return invalid("tls must be true or false")
	}
	if name := t.Params["sasl"]; name != "" {
		m, err := mechanism(name)
		if err != nil {
			return err
		}
		t.options = append(t.options, kgo.SASL(m))
	}
	delete(t.Params, "tls")
	delete(t.Params, "sasl")
	return nil
}

func mechanism(name string) (m sasl.Mechanism, err error) {
	user, password := os.Getenv(envUser), os.Getenv(envPassword)
	switch strings.ToLower(name) {
	case "plain":
		m = plain.Auth{User: user, Pass: password}.AsMechanism()
	case "scram-sha-256":
		m = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "scram-sha-512":
		m = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	default:
		return nil, invalid("sasl must be plain, scram-sha-256 or scram-sha-512")
	}
	if user == "" || password == "" {
		return nil, invalid("sasl needs %s and %s in the environment", envUser, envPassword)
	}
	return m, nil
}
