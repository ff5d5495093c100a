package floors

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const module = "github.com/berth-gpu/berth/"

// Check reads the Go files of a tree, whatever their build tags, and returns a
// line for each breach.
func Check(tree fs.FS) ([]string, error) {
	var breaches []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && outsideModule(tree, name):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		found, err := checkFile(tree, name)
		for _, breach := range found {
			breaches = append(breaches, name+": "+breach)
		}
		return err
	})
	return breaches, err
}

func outsideModule(tree fs.FS, dir string) bool {
	if dir == "." {
		return false
	}
	base := path.Base(dir)
	_, err := fs.Stat(tree, path.Join(dir, "go.mod"))
	return err == nil || base == "testdata" || base == "node_modules" || base[0] == '.' || base[0] == '_'
}

func checkFile(tree fs.FS, name string) ([]string, error) {
	pkg := path.Dir(name)
	if floorOf(pkg) < 0 {
		return []string{pkg + " is not in the table in e2e/floors/floors.go"}, nil
	}
	if strings.HasSuffix(name, "_test.go") {
		return nil, nil
	}
	source, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var breaches []string
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, "\"`")
		rule := outsideRule
		target, ours := strings.CutPrefix(imported, module)
		if ours {
			rule = insideRule
		}
		if why := rule(pkg, target); why != "" {
			breaches = append(breaches, fmt.Sprintf("imports %s, but %s", target, why))
		}
		if imported == "time" && within(pkg, "internal/core") {
			breaches = append(breaches, clockReads(file, spec)...)
		}
	}
	return breaches, nil
}

// insideRule says why pkg may not import target, one of ours, or else nothing.
func insideRule(pkg, target string) string {
	from, to := floorOf(pkg), floorOf(target)
	forTests := matches(pkg, testSupport...)
	switch {
	case to < 0:
		return "that is not in the table"
	case matches(target, testSupport...) && !forTests:
		return "that is for tests only"
	case within(pkg, "handlers", "jobs") && within(target, "db", "migrations"):
		return "handlers and jobs reach the database only through operations"
	case within(pkg, "views") && within(target, "db", "migrations", "internal/protocol/client"):
		return "views do no I/O"
	case target == "agent/nvml" && pkg != "cmd/berth-agent" && !forTests:
		return "only cmd/berth-agent links NVML"
	case within(pkg, "agent") && !within(target, "agent", "internal/protocol", "internal/core", "internal/testneed"):
		return "the agent sees only protocol and core"
	case target == static && from > floorOf("views/chart"):
		return "static files are for pages"
	case to < from, to == from && table[to] == queries:
		return "that does not stand below it"
	}
	return ""
}

// outsideRule is insideRule for the standard library and other modules.
func outsideRule(pkg, target string) string {
	database := within(target, "database/sql", "github.com/jackc/pgx", "github.com/pressly/goose")
	switch {
	case within(pkg, "internal/core") && database:
		return "core has no database"
	case within(pkg, "views") && (database || within(target, "os") || target == "net"):
		return "views do no I/O"
	case within(pkg, "agent") && database:
		return "the agent has no database"
	case (target == "C" || within(target, "github.com/NVIDIA/go-nvml")) && !within(pkg, "agent/nvml", "cmd/berth-agent"):
		return "cgo stays in agent/nvml"
	}
	return ""
}

var clockFunctions = []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}

func clockReads(file *ast.File, timeImport *ast.ImportSpec) []string {
	local := "time"
	if timeImport.Name != nil {
		local = timeImport.Name.Name
	}
	var reads []string
	for node := range ast.Preorder(file) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok || !slices.Contains(clockFunctions, selector.Sel.Name) {
			continue
		}
		if qualifier, ok := selector.X.(*ast.Ident); ok && qualifier.Name == local {
			reads = append(reads, fmt.Sprintf("uses time.%s, but core has no clock", selector.Sel.Name))
		}
	}
	return reads
}
