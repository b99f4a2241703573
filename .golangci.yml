version: "2"
run:
  build-tags: [interop]
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The JSON library has this option, and the linter does not know it yet.
      - {linters: [staticcheck], text: unknown `embed` tag option}
  settings:
    staticcheck:
      dot-import-whitelist: [github.com/tarn/tarn/internal/testkit]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
