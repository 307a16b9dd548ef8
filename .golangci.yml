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
            - pkg: github.com/tablestore/tablestore/compaction
            - pkg: github.com/tablestore/tablestore/lsm
            - pkg: github.com/tablestore/tablestore/memtable
            - pkg: github.com/tablestore/tablestore/sst
            - pkg: github.com/tablestore/tablestore/manifest
        root:
          files:
            - "${base-path}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
        format:
          files:
            - "${base-path}/format/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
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
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
        compaction:
          files:
            - "${base-path}/compaction/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
        lsm:
          files:
            - "${base-path}/lsm/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/compaction
        storage:
          files:
            - "${base-path}/memtable/**"
            - "${base-path}/sst/**"
            - "${base-path}/manifest/**"
            - "${base-path}/logstore/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/compaction
            - pkg: github.com/tablestore/tablestore/lsm
        model:
          files:
            - "${base-path}/filter/**"
            - "${base-path}/inspect/**"
            - "${base-path}/schema/**"
            - "${base-path}/internal/merge/**"
            - "!$test"
          deny:
            - pkg: github.com/tablestore/tablestore/cmd
            - pkg: github.com/tablestore/tablestore/service
            - pkg: github.com/tablestore/tablestore/sql
            - pkg: github.com/tablestore/tablestore/cdc
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/compaction
            - pkg: github.com/tablestore/tablestore/lsm
            - pkg: github.com/tablestore/tablestore/memtable
            - pkg: github.com/tablestore/tablestore/sst
            - pkg: github.com/tablestore/tablestore/manifest
            - pkg: github.com/tablestore/tablestore/logstore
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
            - pkg: github.com/tablestore/tablestore$
            - pkg: github.com/tablestore/tablestore/format
            - pkg: github.com/tablestore/tablestore/internal/engine
            - pkg: github.com/tablestore/tablestore/compaction
            - pkg: github.com/tablestore/tablestore/lsm
            - pkg: github.com/tablestore/tablestore/memtable
            - pkg: github.com/tablestore/tablestore/sst
            - pkg: github.com/tablestore/tablestore/manifest
            - pkg: github.com/tablestore/tablestore/logstore
            - pkg: github.com/tablestore/tablestore/filter
            - pkg: github.com/tablestore/tablestore/schema
            - pkg: github.com/tablestore/tablestore/internal/merge
formatters:
  enable: [gofmt]
