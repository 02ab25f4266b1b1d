# What `owners: [{preset: NAME}]` stands for. The chart reads this file, and the binary has it built in.
argocd:
  name: argocd
  # Older versions have the second name.
  managers: [argocd-controller, argocd-application-controller]
  users:
    - system:serviceaccount:argocd:argocd-application-controller
    - system:serviceaccount:argocd:argocd-server
    # What `argocd cluster add` creates for an Argo CD that runs elsewhere.
    - system:serviceaccount:kube-system:argocd-manager
flux:
  name: flux
  managers: [kustomize-controller, helm-controller]
  users:
    - system:serviceaccount:flux-system:kustomize-controller
    - system:serviceaccount:flux-system:helm-controller
# Helm has no identity of its own, so with no users, any write under these names is Helm's.
helm:
  name: helm
  # A manager is named after the program's file.
  managers: [helm, helm.exe, helm3, "terraform-provider-helm*"]
