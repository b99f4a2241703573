package connect

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/storage"
)

// ErrLost is within the error for a plan that may still be running.
var ErrLost = errors.New("the connection was lost")

// Progress is that of a plan's jobs so far.
type Progress struct{ Tasks, Done, Bytes int64 }

// Listener hears of a plan that runs. Either may be nil.
type Listener struct {
	// Rows gets one Arrow IPC stream after another.
	Rows     func([]byte) error
	Progress func(Progress)
}

// execution is one plan's. It is sent once. After that the client only asks for the answers that it has not had.
type execution struct {
	*Session
	Listener
	id, last string
	complete bool
}

// Execute returns once the plan has ended on the server, also if the context ends and so interrupts it, unless the error is ErrLost.
func (s *Session) Execute(ctx context.Context, plan Plan, l Listener) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e := &execution{Session: s, Listener: l, id: uuid.NewString()}
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		defer abandon()
		e.interruptAfter(ctx, work)
	}()
	err := e.follow(work, plan)
	abandon()
	<-watched
	if errors.Is(err, ErrLost) {
		e.interrupt(ctx)
		return err
	}
	const releaseAll = 5 // which also ends a plan whose rows are no longer wanted
	s.tell(ctx, "ReleaseExecute", s.request(7).text(3, e.id).part(releaseAll, nil))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// interruptAfter asks again and again, since the server may not have the plan yet.
func (e *execution) interruptAfter(ctx, work context.Context) {
	select {
	case <-work.Done():
	case <-ctx.Done():
	}
	for begun := time.Now(); work.Err() == nil && time.Since(begun) < 3*briefly; sleep(work, pause) {
		e.interrupt(work)
	}
}

func (e *execution) interrupt(ctx context.Context) {
	const byOperation = 3
	e.tell(ctx, "Interrupt", e.request(7).number(4, byOperation).text(6, e.id))
}

func (e *execution) follow(ctx context.Context, plan Plan) error {
	reattachable := message{}.part(1, message{}.number(1, 1))
	err := e.client.call(ctx, "ExecutePlan", e.request(8).part(3, plan.message).text(4, "tarn").part(5, reattachable).text(6, e.id), e.take)
	for droppedAt := time.Now(); !e.complete; {
		failure, isAnswer := errors.AsType[*Failure](err)
		switch isDropped := errors.As(err, new(dropped)); {
		case isAnswer && failure.Class() == "INVALID_HANDLE.OPERATION_NOT_FOUND" && e.last == "", // it may be on its way
			isAnswer && strings.HasPrefix(failure.Class(), "INVALID_CURSOR"),
			isDropped && (ctx.Err() != nil || time.Since(droppedAt) > e.client.Patience):
			return fmt.Errorf("%w: %s", ErrLost, err.Error())
		case isDropped:
			sleep(ctx, pause)
		case err != nil:
			return err
		}
		request, before := e.request(6).text(3, e.id), e.last
		if e.last != "" {
			request = request.text(5, e.last)
		}
		// The server also ends each stream after a while, and then there is no error.
		if err = e.client.call(ctx, "ReattachExecute", request, e.take); err == nil || e.last != before {
			droppedAt = time.Now()
		}
		if errors.Is(err, storage.ErrDenied) && !e.complete { // as when a token expires, which does not end the plan
			return fmt.Errorf("%w: %s", ErrLost, err.Error())
		}
	}
	return nil
}

func (e *execution) take(answer message) error {
	e.last, e.complete = string(answer.get(13)), answer.get(14) != nil
	if batch := answer.get(2); batch != nil && e.Rows != nil {
		return e.Rows(batch.get(2))
	}
	if report := answer.get(18); report != nil && e.Progress != nil {
		var p Progress
		for stage := range report.all(1) {
			p = Progress{p.Tasks + stage.getNumber(2), p.Done + stage.getNumber(3), p.Bytes + stage.getNumber(4)}
		}
		e.Progress(p)
	}
	return nil
}
