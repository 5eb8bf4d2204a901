apiVersion: v2
name: tallygate
description: An admission webhook for exact limits, unique keys and node placement
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
