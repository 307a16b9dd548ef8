version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [depguard, errorlint, misspell, unconvert]
  settings:
    # Imports point down the layers in docs/architecture.md, never up.
    depguard:
      rules:
        connectors:
          files:
            - "${base-path}/service/**"
            - "${base-path}/sql/**"
            - "${base-path}/cdc/**"
            - "${base-path}/join/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/internal/compaction
            - pkg: github.com/tablestore/tablestore/internal/lsm
            - pkg: github.com/tablestore/tablestore/internal/memtable
            - pkg: github.com/tablestore/tablestore/internal/sst
            - pkg: github.com/tablestore/tablestore/internal/manifest
        root:
          files:
            - "${base-path}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore/admin
        admin:
          files:
            - "${base-path}/admin/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
        format:
          files:
            - "${base-path}/format/**"
            - "${base-path}/internal/format/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore/admin
            - pkg: github.com/tablestore/tablestore$
        engine:
          files:
            - "${base-path}/internal/engine/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore/admin
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
        compaction:
          files:
            - "${base-path}/internal/compaction/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore/admin
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
        lsm:
          files:
            - "${base-path}/internal/lsm/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore/admin
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/internal/compaction
        storage:
          files:
            - "${base-path}/internal/memtable/**"
            - "${base-path}/internal/sst/**"
            - "${base-path}/internal/manifest/**"
            - "${base-path}/internal/logstore/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore/admin
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/internal/compaction
            - pkg: github.com/tablestore/tablestore/internal/lsm
        model:
          files:
            - "${base-path}/internal/filter/**"
            - "${base-path}/inspect/**"
            - "${base-path}/schema/**"
            - "${base-path}/internal/merge/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore/admin
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/internal/compaction
            - pkg: github.com/tablestore/tablestore/internal/lsm
            - pkg: github.com/tablestore/tablestore/internal/memtable
            - pkg: github.com/tablestore/tablestore/internal/sst
            - pkg: github.com/tablestore/tablestore/internal/manifest
            - pkg: github.com/tablestore/tablestore/internal/logstore
        leaves:
          files:
            - "${base-path}/internal/arrowcheck/**"
            - "${base-path}/internal/binrow/**"
            - "${base-path}/internal/blob/**"
            - "${base-path}/internal/cache/**"
            - "${base-path}/internal/columns/**"
            - "${base-path}/internal/diskcache/**"
            - "${base-path}/internal/errs/**"
            - "${base-path}/internal/keys/**"
            - "${base-path}/internal/kvindex/**"
            - "${base-path}/internal/pool/**"
            - "${base-path}/internal/printable/**"
            - "${base-path}/internal/value/**"
            - "${base-path}/internal/vfs/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore/admin
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/internal/compaction
            - pkg: github.com/tablestore/tablestore/internal/lsm
            - pkg: github.com/tablestore/tablestore/internal/memtable
            - pkg: github.com/tablestore/tablestore/internal/sst
            - pkg: github.com/tablestore/tablestore/internal/manifest
            - pkg: github.com/tablestore/tablestore/internal/logstore
            - pkg: github.com/tablestore/tablestore/internal/filter
            - pkg: github.com/tablestore/tablestore/schema
            - pkg: github.com/tablestore/tablestore/internal/merge
formatters:
  enable: [gofmt]
