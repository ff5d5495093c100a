package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

const (
	// TerminalPath is the page on which a person approves a terminal.
	TerminalPath = "/terminal"
	// codeLifetime is how long a terminal waits for that.
	codeLifetime = 10 * time.Minute
)

// TerminalLogin is a terminal's request for a personal token.
type TerminalLogin struct {
	// The person opens URL, and types Code there. The code is never part of
	// the URL, so that following someone's link approves nothing.
	URL, Code string
	// Secret is what the terminal collects its token with.
	Secret    string
	ExpiresAt time.Time
}

var errNoCode = problem.Field("code", "is not known, has expired or was already used; run berth login again for a new one")

// BeginTerminalLogin is open to anyone: it grants nothing until a person approves. The name becomes the token's.
func (a *Auth) BeginTerminalLogin(ctx context.Context, name string) (TerminalLogin, error) {
	if err := a.admitAddress(ctx, terminalLogins); err != nil {
		return TerminalLogin{}, err
	}
	name = strings.TrimSpace(name)
	if err := checkLabel(name); err != nil {
		return TerminalLogin{}, err
	}
	// Base 32 has no 0 or 1 to mistake for a letter.
	random := rand.Text()
	login := TerminalLogin{
		URL: strings.TrimSuffix(a.config.PublicURL, "/") + TerminalPath, Code: random[:4] + "-" + random[4:8],
		Secret: newSecret(terminalPrefix), ExpiresAt: a.db.Now().Add(codeLifetime),
	}
	err := authdb.New(a.db).InsertTerminalLogin(ctx, authdb.InsertTerminalLoginParams{
		SecretHash: Hash(login.Secret), CodeHash: hashCode(login.Code), Name: name, ExpiresAt: login.ExpiresAt,
	})
	if err != nil {
		return TerminalLogin{}, fmt.Errorf("store a terminal's login: %w", err)
	}
	return login, nil
}

// hashCode forgives letter case, spacing, and digits typed for the letters that they look like.
func hashCode(code string) []byte {
	return Hash(strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I").Replace(strings.ToUpper(code)))
}

// TerminalName is what the terminal that waits with a code calls itself.
func (a *Auth) TerminalName(ctx context.Context, actor access.Actor, code string) (string, error) {
	if err := a.db.Check(ctx, actor, "terminal.read", actor.RequireKind(access.Person)); err != nil {
		return "", err
	}
	name, err := authdb.New(a.db).GetUnansweredTerminalLogin(ctx, hashCode(code), a.db.Now())
	if change.IsMissing(err) {
		return "", errNoCode
	}
	return name, err
}

// AnswerTerminalLogin lets a terminal act as the person, or turns it away. Either spends the code.
func (a *Auth) AnswerTerminalLogin(ctx context.Context, actor access.Actor, code string, approve bool) error {
	action := "terminal.deny"
	if approve {
		action = "terminal.approve"
	}
	return a.db.Do(ctx, actor, action, func(tx *change.Tx) error {
		if err := actor.RequireKind(access.Person); err != nil {
			return err
		}
		name, err := authdb.New(tx).AnswerTerminalLogin(ctx, authdb.AnswerTerminalLoginParams{
			PrincipalID: actor.ID, Approved: approve, CodeHash: hashCode(code), Now: tx.Now(),
		})
		if change.IsMissing(err) {
			return errNoCode
		}
		if err != nil {
			return fmt.Errorf("answer a terminal's login: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(actor.ID), After: auditedToken{Name: name}})
	})
}

// CollectToken gives an approved terminal its token, once. It gives nil while nobody has answered.
func (a *Auth) CollectToken(ctx context.Context, secret string) (token *PersonalToken, err error) {
	if err := a.admitAddress(ctx, terminalPolls); err != nil {
		return nil, err
	}
	err = a.db.Do(ctx, access.AsSystem(), "token.create", func(tx *change.Tx) error {
		q := authdb.New(tx)
		login, err := q.LockTerminalLogin(ctx, Hash(secret))
		switch {
		case err != nil && !change.IsMissing(err):
			return fmt.Errorf("load a terminal's login: %w", err)
		case err != nil || !tx.Now().Before(login.ExpiresAt):
			return problem.New(problem.Unauthenticated, "The code has expired, or was already used.")
		case login.PrincipalID == nil:
			return nil
		case !login.Approved:
			return problem.New(problem.Unauthenticated, "The login was denied in the browser.")
		}
		made, err := insertPersonalToken(ctx, tx, *login.PrincipalID, PersonalToken{Name: login.Name, Scope: access.Full})
		if err != nil {
			return err
		}
		token = &made
		return q.DeleteTerminalLogin(ctx, login.SecretHash)
	})
	if err != nil {
		return nil, err
	}
	return token, nil
}
