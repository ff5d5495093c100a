package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestScreenshotsOfTerminalLogin(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "rita")
	a.visit(url+"/preferences/tokens", "tokens-empty")

	berth, env := build(t, "berth"), []string{"XDG_CONFIG_HOME=" + t.TempDir()}
	login, output := command(t.Context(), env, berth, "login", url, "--name", "rita@gpu-07"), &process{name: "berth login"}
	login.Stderr = output
	require.NoError(t, login.Start())
	output.await(t, func() bool { return strings.Contains(output.written(), "Waiting") })
	shown := regexp.MustCompile(`Open (\S+) .* code (\S+)`).FindStringSubmatch(output.written())
	a.visit(shown[1], "terminal-code")
	page.Fill("label=Code", shown[2])
	page.Follow("text=Continue")
	a.take("terminal-question")
	page.Follow("button[value=approve]")
	a.take("terminal-approved")
	require.NoError(t, login.Wait())
	a.visit(url+"/preferences/tokens", "tokens")
	a.visit(url+"/preferences", "tokens-link")
	for _, line := range []string{"status", "quote --gpus 8 --for 1d --pool h100", "list --everyone --limit 5", "usage --by person"} {
		printed, err := command(t.Context(), env, berth, strings.Fields(line)...).CombinedOutput()
		require.NoError(t, err, "%s", printed)
		t.Logf("berth %s\n%s", line, printed)
	}
}
