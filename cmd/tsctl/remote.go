package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/schema"
	"github.com/tablestore/tablestore/service"
)

// serverFlags say how to reach a running service.
type serverFlags struct{ server, tokenFile, authority string }

func (f *serverFlags) addServerFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.server, "server", "", "work through the service at this `address`: HOST:PORT, or tls://HOST:PORT")
	flags.StringVar(&f.tokenFile, "token-file", "", "serve and --server: the `file` that holds the token (default $TSCTL_TOKEN)")
	flags.StringVar(&f.authority, "tls-ca", "", "--server tls://: trust the certificates in this PEM `file`, not the system's")
}

// remoteAnnotation marks a command that takes --server.
const remoteAnnotation = "remote"

func (f *serverFlags) checkServer(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch {
	case f.authority != "" && !strings.HasPrefix(f.server, "tls://"):
		return errors.New("--tls-ca needs --server tls://HOST:PORT")
	case !given("server") && f.tokenFile != "" && cmd.Name() != "serve":
		return errors.New("--token-file needs --server")
	case !given("server") || cmd.Name() == "help":
		return nil
	case cmd.Annotations[remoteAnnotation] == "":
		return fmt.Errorf("%s does not work with --server; run it on the warehouse itself", cmd.Name())
	case given("warehouse") || given("cache-dir") || given("cache-size"):
		return errors.New("--server has a warehouse and a cache of its own: leave out --warehouse, --cache-dir and --cache-size")
	}
	if strings.ContainsAny(f.server, "@?") {
		return errors.New("--server takes only an address: put the token in $TSCTL_TOKEN or --token-file")
	}
	if _, _, err := net.SplitHostPort(strings.TrimPrefix(f.server, "tls://")); err != nil {
		return fmt.Errorf("--server %q is not HOST:PORT or tls://HOST:PORT", f.server)
	}
	return nil
}

func (f *serverFlags) token() (string, error) {
	token := os.Getenv("TSCTL_TOKEN")
	if f.tokenFile != "" {
		text, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		if token = strings.TrimSpace(string(text)); token == "" {
			return "", fmt.Errorf("--token-file %s is empty", f.tokenFile)
		}
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("a token must be printable ASCII without spaces")
	}
	return token, nil
}

func (f *serverFlags) dial() (_ *service.Client, err error) {
	var options service.ClientOptions
	if options.Token, err = f.token(); err != nil {
		return nil, err
	}
	address, secure := strings.CutPrefix(f.server, "tls://")
	if secure {
		options.TLS = new(tls.Config)
	}
	if f.authority != "" {
		pem, err := os.ReadFile(f.authority)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if options.TLS.RootCAs = x509.NewCertPool(); !options.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca %s holds no certificate", f.authority)
		}
	}
	return service.Dial(address, options)
}

// orRemote makes cmd call run instead when --server is given, and refuse the
// flags that are named.
func (a *app) orRemote(cmd *cobra.Command, run func(context.Context, *service.Client, []string) error, refused ...string) *cobra.Command {
	local := cmd.RunE
	cmd.Annotations = map[string]string{remoteAnnotation: "true"}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if a.server == "" {
			return local(cmd, args)
		}
		for _, flag := range refused {
			if cmd.Flags().Changed(flag) {
				return usagef("--%s does not work with --server; run the command on the warehouse itself", flag)
			}
		}
		client, err := a.dial()
		if err != nil {
			return err
		}
		defer func() { _ = client.Close() }() // every answer is in
		if err = run(cmd.Context(), client, args); errors.Is(err, service.ErrUnavailable) || errors.Is(err, service.ErrDenied) {
			return fmt.Errorf("%s: %w", a.server, err)
		}
		return err
	}
	return cmd
}

// namedSchema is a table, here or behind a service.
type namedSchema interface {
	Name() string
	Schema() *schema.Schema
}

type remoteTable struct{ described service.Description }

func (t remoteTable) Name() string           { return t.described.Table }
func (t remoteTable) Schema() *schema.Schema { return t.described.Schema }

func asTable(d service.Description, err error) (remoteTable, error) { return remoteTable{d}, err }
