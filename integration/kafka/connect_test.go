package kafka_test

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/integration/internal/harness"
)

func TestWrongAddressesAndParameters(t *testing.T) {
	f := setUp(t, 0)
	f.write("t", `{"id":1}`)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, listener.Close()) })
	go func() { // it is no broker
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	wrong := "kafka://" + listener.Addr().String() + "/t"
	f.start("write", "t", wrong).ends(1, wrong, "cannot connect")
	f.start("follow", "t", "--to", wrong).ends(1, wrong, "cannot connect")
	f.start("write", "t", f.url).ends(1, f.topic, "does not exist")
	f.start("write", "t", f.url+"?group=g").ends(1, `unknown parameter "group"`)
	f.start("write", "t", f.url, "--format", "csv").ends(2, "jsonl")
	f.start("follow", "t", "--to", f.url+"?transactional=true").ends(1, "consumer")
	f.start("follow", "t", "--to", f.url+"?transactional=true&transaction_timeout=2h", "--consumer", "c").ends(1, "transaction.max.timeout.ms")
}

func TestTLSAndSASL(t *testing.T) {
	f := setUp(t, 0)
	f.write("t", `{"id":1}`)
	url := "kafka://" + harness.Server(t, "kafka_secure") + "/" + f.topic + "?tls=true&sasl="
	start := func(password, ca string, args ...string) *job {
		command := harness.Tsctl(t, f.warehouse, append(args, "--once")...)
		command.Env = append(os.Environ(), "TABLESTORE_KAFKA_USER=tester", "TABLESTORE_KAFKA_PASSWORD="+password, "TABLESTORE_KAFKA_CA_FILE="+ca)
		return f.launch(command)
	}
	ca := harness.Server(t, "kafka_ca")
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		start("tester-secret", ca, "follow", "t", "--to", url+mechanism).ends(0, "sent 1 message")
		start("tester-secret", ca, "write", "copy", url+mechanism, "--primary-key", "id").ends(0, "read 1 message")
		refused := start("wrong-secret", ca, "write", "copy", url+mechanism)
		if refused.ends(1, "SASL_AUTHENTICATION_FAILED"); strings.Contains(refused.stderr.String(), "secret") {
			t.Fatalf("the password is in %s", &refused.stderr)
		}
	}
	start("tester-secret", "", "write", "copy", url+"plain").ends(1, "certificate")
	f.expect("copy", "1")
}
