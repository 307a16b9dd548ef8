package postgres

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestPasswordIsNeverPrinted(t *testing.T) {
	for _, url := range []string{
		"postgres://u:hunter2@h/db", "postgres://u@h/db?password=hunter2", "postgres://u:hunter2@h:port/db",
		"postgres://u:12/hunter2@h/db", "postgres://u:a@hunter2@h/db", "postgres://u:%hunter2@h/db",
		"postgres://u:hunter2@h/db?sslmode=x", "postgress://u:hunter2@h/db",
		"postgres://u:12/hunter2?a=b@h/db", "postgres://u:a@hunter2/b?c=d@h/db", "postgres://u:a@hunter2,b@h/db",
		"postgres://u:a#hunter2@h/db", "postgres://u:a?hunter2@h/db", "postgres://h?password=a@hunter2",
	} {
		if text := fmt.Sprint(parseServer(url)); strings.Contains(text, "hunter2") {
			t.Errorf("%s gives %s", url, text)
		}
	}
}

// PgBouncer refuses a connection that starts with a parameter that it does not track.
func TestStartSuitsAPool(t *testing.T) {
	t.Setenv("PGOPTIONS", "")
	t.Setenv("PGTZ", "")
	s, err := parseServer("postgres://me%40shop:a%2Fb%3F@h/db?Client_Encoding=LATIN1")
	if err != nil {
		t.Fatal(err)
	}
	if names := slices.Sorted(maps.Keys(s.config.RuntimeParams)); !slices.Equal(names, []string{"application_name", "client_encoding"}) {
		t.Errorf("the server is sent %v", s.config.RuntimeParams)
	}
	if s.config.User != "me@shop" || s.config.Password != "a/b?" {
		t.Errorf("the user is %q, with %q", s.config.User, s.config.Password)
	}
}
