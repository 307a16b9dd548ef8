package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
)

// Claim is a writer's claim to the log.
type Claim struct {
	Name     string
	Takeover bool
}

var claims atomic.Int64

// own takes the log. An unnamed writer also follows an unnamed one whose
// process, on this host, is gone. Should that guess be wrong, fencing still
// keeps every acknowledged row.
func (t *Table) own(ctx context.Context, claim Claim) (logstore.Appender, error) {
	host, _ := os.Hostname() // without it the name only tells less
	owner := logstore.Owner{
		Name:     cmp.Or(claim.Name, fmt.Sprintf("%s/%d/%d", host, os.Getpid(), claims.Add(1))),
		Takeover: claim.Takeover, From: t.Last().Offset,
	}
	appender, err := t.Log.Own(ctx, owner)
	if !errors.Is(err, errs.Conflict) || owner.Takeover {
		return appender, err
	}
	if log, unknown := logstore.Describe(ctx, t.Log); unknown != nil || !hasExited(host, log.Owner) {
		return nil, err
	}
	owner.Takeover = true
	return t.Log.Own(ctx, owner)
}

func hasExited(host, owner string) bool {
	parts := strings.Split(owner, "/")
	if len(parts) != 3 || parts[0] != host {
		return false
	}
	pid, err := strconv.Atoi(parts[1])
	if err != nil || pid <= 0 {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return true
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
