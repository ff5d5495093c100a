// Package nvmltest builds a stand-in for NVML that a program loads with dlopen,
// and whose answers a test can change while that program runs. It needs a C
// compiler when it runs, but not cgo.
//
//	lib := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.H100(0, "GPU-a")))
//	// Start berth-agent with --nvml-library lib.Path, or with lib.Env().
//	lib.SetGPU(nvmltest.LoadedH100(0, "GPU-a", os.Getpid()))
package nvmltest

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed testdata/nvml.c
var source string

// Library is one test's own copy of the stand-in.
type Library struct {
	// Path is all that a program needs: the library finds its answers beside itself.
	Path string

	t       testing.TB
	machine Machine
}

// Install puts a library that answers as m in a temporary folder.
// It lacks the C functions named in without, as an old driver does.
func Install(t testing.TB, m Machine, without ...string) *Library {
	t.Helper()
	l := Absent(t)
	l.Install(m, without...)
	return l
}

// Absent returns a Library at whose Path there is nothing until its Install is called.
func Absent(t testing.TB) *Library {
	t.Helper()
	return &Library{Path: filepath.Join(t.TempDir(), "libnvidia-ml.so.1"), t: t}
}

// Install puts the library in place, or replaces it as a driver upgrade does.
func (l *Library) Install(m Machine, without ...string) {
	l.t.Helper()
	l.Set(m)
	l.replace(l.Path, compile(l.t, without))
}

// Env is what to add to a program's environment for it to find the library by its usual name.
func (l *Library) Env() []string {
	return []string{"LD_LIBRARY_PATH=" + filepath.Dir(l.Path)}
}

// Set changes all answers, from the next call on.
func (l *Library) Set(m Machine) {
	l.t.Helper()
	l.machine = m
	l.replace(filepath.Join(filepath.Dir(l.Path), "machine"), m.encode())
}

// SetGPU changes the answers of the GPU that has gpu's index.
func (l *Library) SetGPU(gpu GPU) {
	l.t.Helper()
	m := l.machine
	i := slices.IndexFunc(m.GPUs, func(g GPU) bool { return g.Index == gpu.Index })
	require.GreaterOrEqual(l.t, i, 0, "the machine has no GPU %d", gpu.Index)
	m.GPUs = slices.Clone(m.GPUs)
	m.GPUs[i] = gpu
	l.Set(m)
}

// replace never lets a reader see half a file.
func (l *Library) replace(path string, data []byte) {
	l.t.Helper()
	require.NoError(l.t, os.WriteFile(path+".new", data, 0o600))
	require.NoError(l.t, os.Rename(path+".new", path))
}

var compiled = struct {
	sync.Mutex
	byMissing map[string][]byte
}{byMissing: map[string][]byte{}}

// compile runs the compiler once in a test process for each set of missing functions.
func compile(t testing.TB, without []string) []byte {
	t.Helper()
	compiled.Lock()
	defer compiled.Unlock()
	key := strings.Join(without, " ")
	if library, ok := compiled.byMissing[key]; ok {
		return library
	}

	dir := t.TempDir()
	exports := "{ global: *; };"
	if len(without) > 0 {
		exports = fmt.Sprintf("{ global: *; local: %s; };", strings.Join(without, "; "))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "exports"), []byte(exports), 0o600))
	args := append(strings.Fields(cmp.Or(os.Getenv("CC"), "cc")),
		"-shared", "-fPIC", "-Wall", "-Wl,--version-script=exports", "-o", "library", "-x", "c", "-", "-ldl")
	cc := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cc.Dir, cc.Stdin = dir, strings.NewReader(source)
	output, err := cc.CombinedOutput()
	require.NoError(t, err, "compiling the NVML stand-in needs a C compiler\n%s", output)

	library, err := os.ReadFile(filepath.Join(dir, "library"))
	require.NoError(t, err)
	compiled.byMissing[key] = library
	return library
}
