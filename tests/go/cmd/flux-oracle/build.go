package main

import (
	"bytes"
	"context"
	"errors"
	"os"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/fluxcd/pkg/kustomize"
	ssa "github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// build calls the libraries in the order in which kustomize-controller does. It decrypts and fetches nothing.
func build(root string, r request) ([]*unstructured.Unstructured, error) {
	fields := r.Kustomization.Object
	path, _, _ := unstructured.NestedString(fields, "spec", "path")
	folder, err := securejoin.SecureJoin(root, path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(folder); err != nil {
		return nil, err
	}
	if _, err := kustomize.NewGenerator(root, *r.Kustomization).WriteFile(folder); err != nil {
		return nil, err
	}
	built, err := kustomize.SecureBuild(root, folder, false)
	if err != nil {
		return nil, err
	}
	postBuild, substitutes, _ := unstructured.NestedMap(fields, "spec", "postBuild")
	for _, one := range built.Resources() {
		if one.GetApiVersion() == "" || one.GetKind() == "" || one.GetName() == "" {
			return nil, errors.New("an object lacks its apiVersion, kind or name")
		}
		if !substitutes {
			continue
		}
		filled, err := kustomize.SubstituteVariables(context.Background(), cluster{request: r}, *r.Kustomization, one,
			kustomize.SubstituteWithStrict(r.Strict),
			kustomize.SubstituteWithAlways(postBuild["substituteStrategy"] == "Always"))
		if err == nil && filled != nil {
			_, err = built.Replace(one)
		}
		if err != nil {
			return nil, err
		}
	}
	stream, err := built.AsYaml()
	if err != nil {
		return nil, err
	}
	objects, err := ssa.ReadObjects(bytes.NewReader(stream))
	if common, isSet, _ := unstructured.NestedMap(fields, "spec", "commonMetadata"); isSet {
		labels, _, _ := unstructured.NestedStringMap(common, "labels")
		annotations, _, _ := unstructured.NestedStringMap(common, "annotations")
		ssa.SetCommonMetadata(objects, labels, annotations)
	}
	return objects, err
}

// A cluster holds the request's ConfigMaps and Secrets, and can only get them.
type cluster struct {
	client.Client
	request request
}

func (c cluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, one := range c.request.ConfigMaps {
		if found, fits := into.(*corev1.ConfigMap); fits && one.Name == key.Name {
			*found = one
			return nil
		}
	}
	for _, one := range c.request.Secrets {
		if found, fits := into.(*corev1.Secret); fits && one.Name == key.Name {
			found.Data = map[string][]byte{}
			for name, value := range one.Data {
				found.Data[name] = value
			}
			// As the API server does.
			for name, value := range one.StringData {
				found.Data[name] = []byte(value)
			}
			return nil
		}
	}
	return apierrors.NewNotFound(corev1.Resource("variables"), key.Name)
}
