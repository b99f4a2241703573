package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// maxRememberedDirs bounds the set of directories known to be durable.
const maxRememberedDirs = 1 << 16

type local struct {
	root string

	mu          sync.Mutex
	durableDirs map[string]bool
}

// Local returns the store for a directory, which is created by the first write.
// PutIfAbsent needs a file system with hard links.
func Local(dir string) (Store, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return &local{root: root, durableDirs: map[string]bool{}}, nil
}

func (l *local) path(ctx context.Context, name string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	relative := filepath.FromSlash(name)
	if name != "" && !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%q is outside %s", name, l.root)
	}
	return filepath.Join(l.root, relative), nil
}

type localObject struct {
	*os.File
	info Info
}

func (o localObject) Info() Info { return o.info }

func infoOf(file fs.FileInfo) Info {
	return Info{Name: file.Name(), Size: file.Size(), ModTime: file.ModTime()}
}

// absence reports a path that runs through a file as not found.
func absence(err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	return err
}

func (l *local) Open(ctx context.Context, name string) (Object, error) {
	path, err := l.path(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, absence(err)
	}
	stat, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localObject{File: file, info: infoOf(stat)}, nil
}

func (l *local) Stat(ctx context.Context, name string) (Info, error) {
	path, err := l.path(ctx, name)
	if err != nil {
		return Info{}, err
	}
	stat, err := os.Stat(path)
	if err != nil {
		return Info{}, absence(err)
	}
	return infoOf(stat), nil
}

func (l *local) List(ctx context.Context, dir, from string) ([]Info, error) {
	path, err := l.path(ctx, dir)
	if err != nil {
		return nil, err
	}
	names, err := readNames(path)
	if errors.Is(absence(err), ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var infos []Info
	for _, name := range names {
		if name < from {
			continue
		}
		switch stat, err := os.Stat(filepath.Join(path, name)); {
		case errors.Is(err, ErrNotFound): // deleted since it was listed
		case err != nil:
			return nil, err
		case !stat.IsDir():
			infos = append(infos, infoOf(stat))
		}
	}
	return infos, nil
}

func (l *local) Walk(ctx context.Context, visit func(Info) error) error {
	return l.walk(ctx, "", visit)
}

// walk takes a folder's name with a final slash, unless it is the root.
func (l *local) walk(ctx context.Context, dir string, visit func(Info) error) error {
	path, err := l.path(ctx, dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if errors.Is(absence(err), ErrNotFound) {
		return nil
	}
	for i := 0; err == nil && i < len(entries); i++ {
		name := dir + entries[i].Name()
		if entries[i].IsDir() {
			err = l.walk(ctx, name+"/", visit)
			continue
		}
		var stat fs.FileInfo
		if stat, err = os.Stat(filepath.Join(path, entries[i].Name())); errors.Is(err, ErrNotFound) { // deleted since it was listed
			err = nil
		} else if err == nil && stat.Mode().IsRegular() {
			err = visit(Info{Name: name, Size: stat.Size(), ModTime: stat.ModTime()})
		}
	}
	return err
}

func readNames(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func (l *local) Delete(ctx context.Context, name string) error {
	path, err := l.path(ctx, name)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(absence(err), ErrNotFound) {
		return err
	}
	return nil
}

func (l *local) Create(ctx context.Context, name string) (Upload, error) {
	upload, err := l.stage(ctx, name)
	if err != nil {
		return nil, err
	}
	return upload, nil
}

func (l *local) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	upload, err := l.stage(ctx, name)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotWritten, err)
	}
	defer upload.Abort()
	if _, err = upload.Write(data); err == nil {
		err = upload.seal()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotWritten, err)
	}
	// A link fails if the name is taken, where a rename would replace it.
	switch err = os.Link(upload.file.Name(), upload.path); {
	case errors.Is(err, ErrExists):
		return err
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.ETIMEDOUT):
		// A network file system may have made the link all the same, so it is synced too.
	case err != nil:
		return fmt.Errorf("%w: %w", ErrNotWritten, err)
	}
	if err := syncDir(filepath.Dir(upload.path)); err != nil {
		return fmt.Errorf("%w: %w", ErrNotDurable, err)
	}
	return err
}

const temporaryPrefix, temporarySuffix = ".tarn-", ".tmp"

// IsTemporary reports whether a base name is that of a file that a local store has not published, as a killed process leaves them.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, temporaryPrefix) && strings.HasSuffix(name, temporarySuffix)
}

// stage opens a hidden file beside the object's final place.
func (l *local) stage(ctx context.Context, name string) (*localUpload, error) {
	path, err := l.path(ctx, name)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	open := func() (*os.File, error) {
		if err := l.makeDurableDir(dir); err != nil {
			return nil, err
		}
		return os.OpenFile(filepath.Join(dir, temporaryPrefix+rand.Text()+temporarySuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	file, err := open()
	if errors.Is(err, ErrNotFound) { // a remembered directory has been removed
		l.mu.Lock()
		clear(l.durableDirs)
		l.mu.Unlock()
		file, err = open()
	}
	if err != nil {
		return nil, err
	}
	return &localUpload{file: file, path: path}, nil
}

// makeDurableDir creates dir and syncs its entry in its parent. Inside the
// table it syncs an entry that exists too, since the process that made it may
// not have done so yet.
func (l *local) makeDurableDir(dir string) error {
	l.mu.Lock()
	known := l.durableDirs[dir]
	l.mu.Unlock()
	parent := filepath.Dir(dir)
	if known || parent == dir {
		return nil
	}
	stat, err := os.Stat(dir)
	exists := err == nil
	if exists && !stat.IsDir() {
		return fmt.Errorf("%s is a file, not a folder", dir)
	}
	if exists && len(dir) < len(l.root) {
		return nil
	}
	if err := l.makeDurableDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, ErrExists) {
		return err
	}
	// The parent of a table that someone else created need not be readable.
	if err := syncDir(parent); err != nil && (!exists || !errors.Is(err, fs.ErrPermission)) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.durableDirs) >= maxRememberedDirs {
		clear(l.durableDirs)
	}
	l.durableDirs[dir] = true
	return nil
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // directories cannot be opened for syncing there
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// writeBackStep is how many bytes gather before the disk is asked to start on them.
const writeBackStep = 4 << 20

type localUpload struct {
	file             *os.File
	path             string
	written, started int64
}

func (u *localUpload) Write(data []byte) (int, error) {
	n, err := u.file.Write(data)
	if u.written += int64(n); u.written-u.started >= writeBackStep {
		startWriteBack(u.file, u.started, u.written-u.started)
		u.started = u.written
	}
	return n, err
}

// seal makes the staged file durable and closes it.
func (u *localUpload) seal() error {
	// File times come from a coarse clock that lags time.Now, and time travel
	// compares the two. A file system that refuses keeps its own stamp.
	_ = os.Chtimes(u.file.Name(), time.Time{}, time.Now())
	return errors.Join(u.file.Sync(), u.file.Close())
}

func (u *localUpload) Commit() error {
	err := u.seal()
	if err == nil {
		err = os.Rename(u.file.Name(), u.path)
	}
	if err != nil {
		u.Abort()
		return err
	}
	return syncDir(filepath.Dir(u.path))
}

func (u *localUpload) Abort() {
	// Nothing refers to the staged file, so failing to remove it only wastes space.
	_ = u.file.Close()
	_ = os.Remove(u.file.Name())
}
