package host

import (
	"os/user"
	"strconv"
	"time"
)

const (
	answerLifetime = 5 * time.Minute
	blankLifetime  = 15 * time.Second
	answerDeadline = time.Second
)

// Names gives Unix users' names. It is not safe for concurrent use.
type Names struct {
	lookup func(uid string) (*user.User, error)
	known  answers[int64]
}

// NewNames looks names up as the host does: with cgo, that includes LDAP and SSSD.
func NewNames() *Names { return &Names{lookup: user.LookupId, known: answers[int64]{}} }

// Of is empty for a uid without a name. It waits a second at most.
func (n *Names) Of(uid int64) string {
	return n.known.get(uid, func() string {
		u, err := n.lookup(strconv.FormatInt(uid, 10))
		if err != nil {
			return ""
		}
		return u.Username
	})
}

// answers remembers what a source that can hang has said, such as a directory server or a home on NFS.
type answers[K comparable] map[K]*answer

type answer struct {
	text    string
	asked   time.Time
	pending chan string // not nil while a question is open
}

// get never waits long, never asks twice at once for one key, and keeps the last answer while the source is away.
func (all answers[K]) get(key K, ask func() string) string {
	a := all[key]
	if a == nil {
		all.forgetUnused()
		a = &answer{}
		all[key] = a
	}
	age := time.Since(a.asked)
	if a.pending == nil && (age > answerLifetime || (a.text == "" && age > blankLifetime)) {
		pending := make(chan string, 1)
		a.asked, a.pending = time.Now(), pending
		go func() { pending <- ask() }()
		select {
		case text := <-pending:
			a.learn(text)
		case <-time.After(answerDeadline):
		}
	}
	select {
	case text := <-a.pending:
		a.learn(text)
	default:
	}
	return a.text
}

func (all answers[K]) forgetUnused() {
	for key, a := range all {
		if a.pending == nil && time.Since(a.asked) > time.Hour {
			delete(all, key)
		}
	}
}

func (a *answer) learn(text string) {
	a.pending = nil
	if text != "" {
		a.text = text
	}
}
