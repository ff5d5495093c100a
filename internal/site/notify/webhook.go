package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// slackLines is how many messages of a batch are spelt out in chat.
const slackLines = 20

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(")

type slackPayload struct {
	Text string `json:"text"`
	// Markdown is off, so that asterisks and backticks in a name stay as they are.
	Markdown    bool `json:"mrkdwn"`
	UnfurlLinks bool `json:"unfurl_links"`
}

// slack escapes Slack's control characters. Mattermost and the like also act on
// a bare "@channel" and on Markdown links, which a zero-width space breaks.
func (cs *Channels) slack(b batch) slackPayload {
	var lines []string
	for _, m := range b.messages[:min(len(b.messages), slackLines)] {
		lines = append(lines, slackEscaper.Replace(oneLine(heading(m)+": "+m.Body))+" "+cs.publicURL+m.Link)
	}
	if more := len(b.messages) - slackLines; more > 0 {
		lines = append(lines, fmt.Sprintf("And %d more.", more))
	}
	return slackPayload{Text: strings.Join(lines, "\n")}
}

type webhookPayload struct {
	ID     string         `json:"id"`
	Events []webhookEvent `json:"events"`
}

type webhookEvent struct {
	At     time.Time       `json:"at"`
	Topic  string          `json:"topic"`
	Kind   string          `json:"kind"`
	Title  string          `json:"title"`
	Body   string          `json:"body"`
	URL    string          `json:"url"`
	Person string          `json:"person,omitempty"`
	Team   string          `json:"team,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`
}

func (cs *Channels) encode(kind ChannelKind, b batch) ([]byte, error) {
	if kind == ToSlack {
		return json.Marshal(cs.slack(b))
	}
	payload := webhookPayload{ID: b.id}
	for _, m := range b.messages {
		payload.Events = append(payload.Events, webhookEvent{m.At.UTC(), TopicOf(m.Kind), m.Kind, m.Title, m.Body, cs.publicURL + m.Link, m.Person, m.Team, m.Data})
	}
	return json.Marshal(payload)
}

// sign follows the Standard Webhooks scheme.
func sign(header http.Header, secret, id string, now time.Time, body []byte) error {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
	if err != nil {
		return fmt.Errorf("read a webhook's secret: %w", err)
	}
	timestamp, mac := strconv.FormatInt(now.Unix(), 10), hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return nil
}

func (cs *Channels) post(ctx context.Context, c stored, b batch) (failure, error) {
	body, err := cs.encode(c.Kind, b)
	if err != nil {
		return failure{}, fmt.Errorf("encode a batch: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.row.Address, bytes.NewReader(body))
	if err != nil {
		return unreachable("The receiver", err), nil
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Berth")
	if c.Kind == ToWebhook {
		if err := sign(request.Header, c.row.Secret, b.id, cs.db.Now(), body); err != nil {
			return failure{}, err
		}
	}
	response, err := cs.client.Do(request)
	if err != nil {
		return unreachable("The receiver", err), nil
	}
	defer response.Body.Close()

	status := response.StatusCode
	answer := strings.TrimSpace(fmt.Sprintf("The receiver answered %d %s", status, http.StatusText(status)))
	switch {
	case status/100 == 2:
		return failure{}, nil
	case status/100 == 3:
		return failure{cause: answer + ". Redirects are not followed.", permanent: true}, nil
	case status/100 == 5, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return failure{cause: answer + ".", wait: retryAfter(response.Header.Get("Retry-After"), cs.db.Now())}, nil
	}
	return failure{cause: answer + ".", permanent: true}, nil
}

// retryAfter reads seconds or a date. Anything else asks for no wait.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return at.Sub(now)
	}
	return 0
}

// unreachable words a network error, whose own text has the address.
func unreachable(who string, err error) failure {
	_, unknown := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	slow, isNet := errors.AsType[net.Error](err)
	switch {
	case unknown:
		return failure{cause: who + "'s name could not be resolved."}
	case untrusted:
		return failure{cause: who + "'s certificate is not trusted."}
	case errors.Is(err, syscall.ECONNREFUSED):
		return failure{cause: who + " refused the connection."}
	case isNet && slow.Timeout():
		return failure{cause: who + " did not answer in time."}
	}
	return failure{cause: who + " could not be reached, or broke off."}
}
