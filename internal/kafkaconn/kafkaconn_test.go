package kafkaconn

import (
	"crypto/tls"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/tablestore/tablestore/internal/errs"
)

func TestParse(t *testing.T) {
	t.Setenv(envUser, "user")
	t.Setenv(envPassword, "secret")
	for _, name := range []string{"plain", "scram-sha-256", "SCRAM-SHA-512"} {
		target, err := Parse("kafka://127.0.0.1:1,[::1]:2/orders?tls=true&group=g&sasl="+name, "group")
		if err != nil {
			t.Fatal(err)
		}
		if target.String() != "kafka://127.0.0.1:1,[::1]:2/orders" || !maps.Equal(target.Params, map[string]string{"group": "g"}) {
			t.Fatalf("got %s with %v", target, target.Params)
		}
		client, err := kgo.NewClient(target.Options()...) // dials nothing until it is used
		if err != nil {
			t.Fatal(err)
		}
		mechanisms, config := client.OptValue(kgo.SASL).([]sasl.Mechanism), client.OptValue(kgo.DialTLSConfig).(*tls.Config)
		client.Close()
		if len(mechanisms) != 1 || !strings.EqualFold(mechanisms[0].Name(), name) || config == nil || config.InsecureSkipVerify {
			t.Fatalf("%s gave %v and %v", name, mechanisms, config)
		}
	}
}

func TestRefusalsNameTheCauseAndNoSecret(t *testing.T) {
	t.Setenv(envUser, "")
	t.Setenv(envPassword, "secret")
	t.Setenv(envKey, "secret")
	for location, mention := range map[string]string{
		"http://a:1":                     "kafka://",
		"kafka://":                       "HOST:PORT",
		"kafka://a:1,user:secret":        "broker 2",
		"kafka://user:secret@a:1":        envPassword,
		"kafka://a:1/secret?x@b:1":       envPassword,
		"kafka://a:1/..":                 "topic",
		"kafka://a:1/a/b":                "topic",
		"kafka://a:1?password=secret":    `"password"`,
		"kafka://a:1?password=%secret":   "NAME=VALUE",
		"kafka://a:1?tls=secret":         "true or false",
		"kafka://a:1?tls=true&tls=false": "one value",
		"kafka://a:1?tls=true":           envKey,
		"kafka://a:1?sasl=secret":        "scram-sha-256",
		"kafka://a:1?sasl=plain":         envUser,
	} {
		_, err := Parse(location)
		if !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", location, err)
		}
	}
}
