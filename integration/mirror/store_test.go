package mirror

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/integration/internal/harness"
)

func TestDryRunTriesTheStore(t *testing.T) {
	f := setUp(t, simple)
	sound, endpoint := harness.S3Warehouse(t), harness.Server(t, "s3")
	s3, err := url.Parse(endpoint)
	harness.Check(t, err)
	forward := httputil.NewSingleHostReverseProxy(s3)
	careless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut { // every PUT seems to succeed, even over an object that exists
			forward.ServeHTTP(w, r)
			return
		}
		forward.ServeHTTP(httptest.NewRecorder(), r)
	}))
	defer careless.Close()
	for warehouse, want := range map[string]string{sound: "all checks passed", strings.Replace(sound, endpoint, careless.URL, 1): "ignores conditional writes"} {
		out, _ := harness.Tsctl(t, warehouse, "mirror", f.url, "--tables", "t", "--dry-run").CombinedOutput()
		f.wantError(errors.New(string(out)), want)
	}
}
