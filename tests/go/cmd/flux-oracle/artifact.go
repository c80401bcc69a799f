package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/artifact/storage"
	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/tar"
	"github.com/go-git/go-git/v5"
)

// A source is a GitRepository's settings, and the folder that stands for its URL.
type source struct {
	Folder string
	Ignore string
	// With Clone, the folder's last commit is checked out. Without, it is taken as it lies.
	Clone          bool
	SparseCheckout []string
}

// unpack archives the source, extracts the archive into scratch, and returns the folder that holds it.
func (s source) unpack(scratch string) (string, error) {
	tree := s.Folder
	if s.Clone {
		tree = filepath.Join(scratch, "checkout")
		if err := s.checkOut(tree); err != nil {
			return "", err
		}
	}
	domain := strings.Split(tree, string(filepath.Separator))
	patterns, err := sourceignore.LoadIgnorePatterns(tree, domain)
	if err != nil {
		return "", err
	}
	patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(s.Ignore), domain)...)
	store, artifact := storage.Storage{BasePath: scratch}, meta.Artifact{Path: "artifact.tar.gz"}
	if err := store.Archive(&artifact, tree, storage.SourceIgnoreFilter(patterns, domain)); err != nil {
		return "", err
	}
	archive, err := os.Open(store.LocalPath(artifact))
	if err != nil {
		return "", err
	}
	defer archive.Close()
	root := filepath.Join(scratch, "artifact")
	if err := os.Mkdir(root, 0o700); err != nil {
		return "", err
	}
	return root, tar.Untar(archive, root, tar.WithMaxUntarSize(tar.UnlimitedUntarSize))
}

func (s source) checkOut(tree string) error {
	repository, err := git.PlainClone(tree, false, &git.CloneOptions{URL: s.Folder, NoCheckout: true})
	if err != nil {
		return err
	}
	head, err := repository.Head()
	if err != nil {
		return err
	}
	work, err := repository.Worktree()
	if err != nil {
		return err
	}
	options := git.CheckoutOptions{Branch: head.Name()}
	for _, folder := range s.SparseCheckout {
		options.SparseCheckoutDirectories = append(options.SparseCheckoutDirectories, strings.TrimPrefix(folder, "./"))
	}
	if err := work.Checkout(&options); err != nil {
		return err
	}
	for _, folder := range s.SparseCheckout {
		if _, err := os.Lstat(filepath.Join(tree, folder)); err != nil {
			return err
		}
	}
	return nil
}

// pathsIn lists the files and folders below root.
func pathsIn(root string) ([]string, error) {
	paths := []string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		if path != "." {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}
