package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack lets the disk work while later bytes are still being encoded,
// which shortens the final sync. It is only a hint: that sync reports errors.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
