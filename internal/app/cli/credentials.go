package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-gpu/berth/internal/protocol/client"
)

const defaultURL = "http://127.0.0.1:8080"

var errNoToken = errors.New("you are not logged in: run 'berth login URL', or set BERTH_TOKEN")

// credentials are what berth login keeps.
type credentials struct {
	URL     string `json:"url"`
	Token   string `json:"token"`
	TokenID string `json:"token_id"`
}

// credentialsPath is empty for a user without a home.
func (env Env) credentialsPath() string {
	dir := env.Getenv("XDG_CONFIG_HOME")
	if home := env.Getenv("HOME"); !filepath.IsAbs(dir) {
		if home == "" {
			return ""
		}
		dir = filepath.Join(home, ".config")
	}
	return filepath.Join(dir, "berth", "login.json")
}

// saved is empty if nobody has logged in.
func (env Env) saved() (credentials, error) {
	var c credentials
	path := env.credentialsPath()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	if err != nil {
		return credentials{}, fmt.Errorf("cannot read the login in %s, which 'berth login URL' replaces: %w", path, err)
	}
	return c, nil
}

// save replaces the file in one step, with one that was never readable by others.
func (env Env) save(c credentials) error {
	path := env.credentialsPath()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".login-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // After the rename there is none.
	if err := errors.Join(json.NewEncoder(file).Encode(c), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// portal is the client for the portal that the environment names, or else the saved login.
func (env Env) portal() (*client.Client, error) {
	url, token := strings.TrimRight(env.Getenv("BERTH_URL"), "/"), env.Getenv("BERTH_TOKEN")
	if url == "" || token == "" {
		saved, err := env.saved()
		if err != nil {
			return nil, err
		}
		url = cmp.Or(url, saved.URL, defaultURL)
		// A saved token goes only to the portal that gave it.
		if token == "" && saved.Token != "" && url != saved.URL {
			return nil, fmt.Errorf("BERTH_URL is %s, and your login is for %s, so %w", url, saved.URL, errNoToken)
		}
		token = cmp.Or(token, saved.Token)
	}
	if token == "" {
		return nil, errNoToken
	}
	trust, err := env.trust()
	if err != nil {
		return nil, err
	}
	c, err := client.New(url, token, trust)
	if err != nil {
		return nil, fmt.Errorf("BERTH_URL or BERTH_TOKEN: %w", err)
	}
	return c, nil
}

// trust has a client accept the authorities in BERTH_CA_FILE too.
func (env Env) trust() (client.Option, error) {
	transport, err := client.Trusting(strings.TrimSpace(env.Getenv("BERTH_CA_FILE")))
	if err != nil {
		return nil, exitf(exitUsage, "BERTH_CA_FILE: %w", err)
	}
	return client.WithTransport(transport), nil
}

// connect is the client for a login.
func (env Env) connect(c credentials) (*client.Client, error) {
	trust, err := env.trust()
	if err != nil {
		return nil, err
	}
	return client.New(c.URL, c.Token, trust)
}
