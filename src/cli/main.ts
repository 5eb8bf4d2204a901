#!/usr/bin/env node
import { Command } from 'commander';

await new Command('tallygate')
  .description('Admission rules about the state of a Kubernetes cluster')
  .parseAsync();
