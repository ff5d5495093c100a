package reference

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/testneed"
)

var (
	localLink   = regexp.MustCompile(`\]\(([^):]+)\)`)
	title       = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func anchorsIn(page []byte) (anchors []string) {
	for _, found := range title.FindAllSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(found[1])), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	t.Parallel()
	root, err := testneed.Root()
	require.NoError(t, err)
	tree := os.DirFS(root)
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, err := fs.Glob(tree, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, pages)
		for _, page := range pages {
			text, err := fs.ReadFile(tree, page)
			require.NoError(t, err)
			for _, link := range localLink.FindAllSubmatch(text, -1) {
				file, anchor, _ := strings.Cut(string(link[1]), "#")
				target := page
				if file != "" {
					target = path.Join(path.Dir(page), file)
				}
				if _, err := fs.Stat(tree, target); assert.NoError(t, err, "in %s", page) && anchor != "" {
					there, err := fs.ReadFile(tree, target)
					require.NoError(t, err)
					assert.Contains(t, anchorsIn(there), anchor, "%s links to %s", page, target)
				}
			}
		}
	}
}
