// Command fn-oracle reads a ResourceList with the Go SDK for KRM functions, edits it, and writes it again.
package main

import (
	"github.com/kptdev/krm-functions-sdk/go/fn"

	"krmkit.dev/tests/internal/lines"
)

type request struct {
	Text string
	// These are set on every item.
	Labels, Annotations map[string]string
	// These are added to the list.
	Results fn.Results
}

func main() {
	lines.Serve(func(r request) (any, error) {
		list, err := fn.ParseResourceList([]byte(r.Text))
		if err != nil {
			return nil, err
		}
		items := []any{}
		for _, item := range list.Items {
			items = append(items, describe(item))
			if err := edit(item, r); err != nil {
				return nil, err
			}
		}
		results := list.Results
		list.Results = append(list.Results, r.Results...)
		text, err := list.ToYAML()
		return map[string]any{
			"items":      items,
			"results":    results,
			"duplicates": fn.CheckResourceDuplication(list) != nil,
			"failed":     list.Results.ExitCode() != 0,
			"text":       string(text),
		}, err
	})
}

// describe returns what the SDK's accessors say of an item.
func describe(item *fn.KubeObject) map[string]any {
	return map[string]any{
		"apiVersion":    item.GetAPIVersion(),
		"kind":          item.GetKind(),
		"name":          item.GetName(),
		"namespace":     item.GetNamespace(),
		"labels":        item.GetLabels(),
		"annotations":   item.GetAnnotations(),
		"path":          item.PathAnnotation(),
		"index":         item.IndexAnnotation(),
		"id":            item.IDAnnotation(),
		"isLocalConfig": item.IsLocalConfig(),
		"isNamespaced":  item.IsNamespaceScoped(),
	}
}

func edit(item *fn.KubeObject, r request) error {
	for key, value := range r.Labels {
		if err := item.SetLabel(key, value); err != nil {
			return err
		}
	}
	for key, value := range r.Annotations {
		if err := item.SetAnnotation(key, value); err != nil {
			return err
		}
	}
	return nil
}
