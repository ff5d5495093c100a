version: "2"

run:
  timeout: 20m

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - exptostd
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - sloglint
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Nothing can be done about a failed write to a terminal or a client.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    govet:
      enable-all: true
      disable: [fieldalignment, shadow]
    misspell:
      locale: UK
      # Identifiers and strings follow the spelling of HTTP, CSS and NVML.
      mode: restricted
      ignore-rules: [authorization, color, center, utilization, unauthorized]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: early-return
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disableChecksOnConstants]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
    testifylint:
      disable: [float-compare, require-error]
  exclusions:
    generated: strict
    paths: [node_modules]
    rules:
      # A deferred Close is of something read, or already checked.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\('
      # A test's fixture may take a parameter that all of today's callers agree on.
      - linters: [unparam]
        path: _test\.go
        text: always receives

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/berth-gpu/berth]
  exclusions:
    generated: strict
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
