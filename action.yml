# Untried on GitHub: a test runs the steps below, and actionlint has read this file.
name: fieldguard check
description: Tell whether a Terraform plan, a template or manifests would break an EKS add-on or lock anyone out

inputs:
  files:
    description: The files to check, one on each line. A line may have the wildcards * and **.
    required: true
  arguments:
    description: More flags for `fieldguard check`, such as `--aws --accept accept.yaml`. Quotes work as in a shell, and nothing is expanded.
    default: ""
  working-directory:
    description: The folder in which the command runs.
    default: "."
  command:
    description: The path of a fieldguard command that is installed already. By default the action downloads that of its own version.
    default: ""

outputs:
  status:
    description: The exit status of `fieldguard check`. 0 is passed, 1 is a violation, and 2 is not checked.
    value: ${{ steps.check.outputs.status }}
  markdown-file:
    description: The path of a file with the Markdown, for a comment on the pull request.
    value: ${{ steps.check.outputs.markdown-file }}

runs:
  using: composite
  steps:
    # Inputs reach the script only through its environment, so that no shell reads them as code.
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FILES: ${{ inputs.files }}
        ARGUMENTS: ${{ inputs.arguments }}
        COMMAND: ${{ inputs.command }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: '"$GITHUB_ACTION_PATH/action/check"'
