package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/tablestore/tablestore/internal/clienttls"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

const (
	envUser     = "TABLESTORE_REGISTRY_USER"
	envPassword = "TABLESTORE_REGISTRY_PASSWORD"
	envToken    = "TABLESTORE_REGISTRY_TOKEN"
	envCA       = "TABLESTORE_REGISTRY_CA_FILE"
	envCert     = "TABLESTORE_REGISTRY_CERT_FILE"
	envKey      = "TABLESTORE_REGISTRY_KEY_FILE"

	maxAttempts = 6
)

// firstPause doubles after each attempt.
var firstPause = 250 * time.Millisecond

// transport adds credentials and retries. Every request that is made of a
// registry may safely be repeated.
type transport struct {
	next                  http.RoundTripper
	user, password, token string
}

func newHTTPClient() (*http.Client, error) {
	next := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, ResponseHeaderTimeout: 15 * time.Second}
	t := &transport{next, os.Getenv(envUser), os.Getenv(envPassword), os.Getenv(envToken)}
	if t.user != "" && t.token != "" {
		return nil, errs.Newf(errs.Invalid, "set %s or %s, not both", envUser, envToken)
	}
	var err error
	next.TLSClientConfig, err = clienttls.Config(envCA, envCert, envKey)
	return &http.Client{
		Transport: t, Timeout: time.Minute,
		// The credentials are for this host alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		answer, err := t.once(r)
		switch {
		case errors.As(err, new(*tls.CertificateVerificationError)):
			return nil, fmt.Errorf("%w: name its authority in %s", err, envCA)
		case err != nil:
		case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
			_ = answer.Body.Close() // it might quote the credentials
			return nil, fmt.Errorf("access is denied (HTTP %d): check %s and %s, or %s", answer.StatusCode, envUser, envPassword, envToken)
		case answer.StatusCode >= http.StatusInternalServerError || answer.StatusCode == http.StatusTooManyRequests:
			_ = answer.Body.Close()
			err = fmt.Errorf("HTTP %d", answer.StatusCode)
		default:
			answer.Body = http.MaxBytesReader(nil, answer.Body, limits.SchemaBytes)
			return answer, nil
		}
		if attempt == maxAttempts {
			return nil, fmt.Errorf("gave up after %d attempts: %w", attempt, err)
		}
		select {
		case <-time.After(firstPause << (attempt - 1)):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
}

func (t *transport) once(r *http.Request) (_ *http.Response, err error) {
	if r = r.Clone(r.Context()); r.GetBody != nil {
		if r.Body, err = r.GetBody(); err != nil {
			return nil, err
		}
	}
	if t.user != "" {
		r.SetBasicAuth(t.user, t.password)
	} else if t.token != "" {
		r.Header.Set("Authorization", "Bearer "+t.token)
	}
	return t.next.RoundTrip(r)
}
