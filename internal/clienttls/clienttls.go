// Package clienttls reads a client's TLS settings from the environment.
//
// No error repeats a variable's value, which may be a key given in place of a path.
package clienttls

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/tablestore/tablestore/internal/errs"
)

// Config takes the names of the variables that hold the paths of the
// authorities' certificates, the client's certificate and its key. Each may be unset.
func Config(envCA, envCert, envKey string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := os.Getenv(envCA); path != "" {
		pem, err := os.ReadFile(path)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errs.Newf(errs.Invalid, "%s must name a readable PEM file of certificates", envCA)
		}
	}
	if cert, key := os.Getenv(envCert), os.Getenv(envKey); cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, errs.Newf(errs.Invalid, "%s and %s must name readable PEM files of a certificate and its unencrypted key", envCert, envKey)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
