//! The resources of a template, and of an eksctl config.

use super::*;
use crate::commands::file_holding;

const LABEL: &str = "aws.cdk.eks/prune-1";

fn deployed_by_cdk(roles: &[Value]) -> Vec<Value> {
    let mut aws_auth = created_by(
        "kubectl-client-side-apply",
        aws_auth(json!({"mapRoles": json!(roles).to_string()})),
    );
    aws_auth["metadata"]["labels"] = json!({LABEL: ""});
    [list_installed(), vec![aws_auth]].concat()
}

/// The mapping, with a reference to this logical id for its ARN.
fn referring(id: &str, mut mapping: Value) -> Value {
    mapping["rolearn"] = json!(format!("<{id}>"));
    mapping
}

#[test]
fn references_in_aws_auth_are_matched_to_the_live_mappings() {
    let own_name = json!({"rolearn": arn("role/ci"), "username": arn("role/ci"), "groups": ["ci"]});
    let live = deployed_by_cdk(&[node("a"), node("Stack-NodesB-x1"), admin_role(), own_name]);
    let [a, b, admin, dev] = [
        ("NodesA", node("a")),
        ("NodesB", node("b")),
        ("Admin", admin_role()),
        ("Dev", dev_role()),
    ]
    .map(|(id, mapping)| referring(id, mapping));
    let ci = json!({"rolearn": "<Ci>", "username": "<Ci>", "groups": ["ci"]});
    let policy = file_holding("awsAuth: {protect: ['arn:aws:iam::*:role/admin']}");
    let check = |roles: &[&Value], flags: &str| {
        let template = aws_auth_template(&aws_auth(json!({"mapRoles": json!(roles).to_string()})));
        check_on(
            &live,
            &template.to_string(),
            &format!("--policy {} {flags}", policy.path().display()),
        )
    };
    check(&[&a, &b, &admin, &ci], "").prints(0, &["1 would succeed"]);
    check(&[&dev, &ci, &admin, &b, &a], "").prints(0, &["1 would succeed"]);
    check(&[&a, &b, &ci], "").prints(1, &["[aws-auth-protected] drops", "role/admin"]);
    check(&[&b, &admin, &ci], "").prints(0, &["drops arn:aws:iam::111122223333:role/a"]);
    check(&[&a, &admin, &ci], "").prints(2, &["Unresolved: NodesA.", "role/a, "]);
    check(&[&a, &b, &dev, &ci], "").prints(2, &["Unresolved: Dev.", "role/admin"]);
    check(
        &[&a, &b, &dev, &ci],
        &format!("--resolve Dev={}", arn("role/dev")),
    )
    .prints(1, &["role/admin"]);
    let imported = json!({"rolearn": "arn:<AWS::Partition>:iam::111122223333:role/admin", "username": "admin", "groups": ["viewers"]});
    check(&[&a, &b, &imported, &ci], "").prints(1, &["weakens", "role/admin"]);
}

#[test]
fn a_new_manifest_is_created_and_a_changed_one_prunes() {
    let manifest = |objects: Value, more: Value| {
        let mut properties = json!({"Manifest": objects.to_string(), "PruneLabel": LABEL});
        properties
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        template_of("Custom::AWSCDK-EKS-KubernetesResource", properties)
    };
    let corefile = json!([addon("ConfigMap")]);
    check_on(
        &list_installed(),
        &manifest(corefile.clone(), json!({})),
        "",
    )
    .prints(1, &["would fail", "`kubectl create`"]);
    check_on(
        &list_installed(),
        &manifest(corefile, json!({"Overwrite": "true"})),
        "",
    )
    .succeeded();

    let live = deployed_by_cdk(&[node("nodes")]);
    check_on(
        &live,
        &manifest(json!([map_roles(&[node("nodes"), dev_role()])]), json!({})),
        "",
    )
    .succeeded();
    let other = json!([config_map("apps", "other", json!({}))]);
    check_on(&live, &manifest(other, json!({})), "")
        .prints(1, &["deleting ConfigMap kube-system/aws-auth"]);
}

#[test]
fn every_other_type_is_judged_named_or_harmless() {
    let objects = list_installed();
    let corefile = addon("ConfigMap").to_string();
    for (type_name, properties, says) in [
        (
            "AWSQS::Kubernetes::Resource",
            json!({"Manifest": corefile}),
            "can write ConfigMap kube-system/coredns",
        ),
        (
            "AWSQS::Kubernetes::Resource",
            json!({"Url": "s3://a/b"}),
            "can write any object",
        ),
        ("AWSQS::EKS::Cluster", json!({}), "can write any object"),
        ("Custom::KubeManifest", json!({}), "can write any object"),
        (
            "AWS::CloudFormation::CustomResource",
            json!({"AwsAuthRoles": []}),
            "can write any object",
        ),
        (
            "AWS::CloudFormation::Stack",
            json!({"TemplateURL": "https://example.test/a/inner.yaml"}),
            "Pass inner.yaml too",
        ),
        (
            "Custom::AWSCDK-EKS-KubernetesPatch",
            json!({"ResourceName": "ds/aws-node", "ResourceNamespace": "kube-system", "ApplyPatchJson": {"Ref": "Patch"}}),
            "Unresolved: Patch",
        ),
    ] {
        check_on(&objects, &template_of(type_name, properties), "").prints(2, &["This", says]);
    }
    for (type_name, properties) in [
        (
            "AWSQS::Kubernetes::Resource",
            json!({"Manifest": config_map("apps", "a", json!({})).to_string()}),
        ),
        ("AWSQS::Kubernetes::Helm", json!({"Name": "app"})),
        (
            "Custom::AWSCDK-EKS-HelmChart",
            json!({"Release": "app", "Namespace": "kube-system"}),
        ),
        (
            "Custom::AWSCDK-EKS-KubernetesPatch",
            json!({"ResourceName": "hpa/coredns", "ResourceNamespace": "kube-system"}),
        ),
        ("Custom::AWSCDK-EKS-Cluster", json!({})),
        ("Custom::LogRetention", json!({"RetentionInWeeks": 1})),
        ("AWS::EKS::Nodegroup", json!({})),
    ] {
        assert_silent(check_on(&objects, &template_of(type_name, properties), ""));
    }
}

#[test]
fn a_nested_stack_is_judged_once_its_template_is_given() {
    let inner = file_holding(&template_of("AWS::IAM::Role", json!({})));
    let name = inner.path().file_name().unwrap().to_str().unwrap();
    let outer = json!({"Resources": {
        "Inner": {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": name}},
        "awscdkawseksKubectlProviderNestedStackResourceA7": {"Type": "AWS::CloudFormation::Stack"},
    }});
    check_on(&list_installed(), &outer.to_string(), "").prints(2, &["Inner", name]);
    assert_silent(check_on(
        &list_installed(),
        &outer.to_string(),
        &format!("- {}", inner.path().display()),
    ));

    let nesting = |urls: &[String]| {
        let stack = |url: &String| {
            (
                url.clone(),
                json!({"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}}),
            )
        };
        json!({"Resources": urls.iter().map(stack).collect::<Value>()}).to_string()
    };
    let namesakes = nesting(&[format!("eks/{name}"), format!("iam/{name}")]);
    check_on(
        &list_installed(),
        &namesakes,
        &format!("- {}", inner.path().display()),
    )
    .prints(2, &[name]);
    std::fs::write(&inner, nesting(&[format!("eks/{name}")])).unwrap();
    check_on(&list_installed(), "", &inner.path().display().to_string())
        .prints(2, &["A nested stack"]);
}

#[test]
fn a_custom_resource_that_calls_eks_is_named_unless_it_only_reads() {
    let calling = |service: &str, action: &str| {
        let call = json!({"service": service, "action": action}).to_string();
        check_on(
            &list_installed(),
            &template_of("Custom::AWS", json!({"ServiceToken": "a", "Update": call})),
            "",
        )
    };
    calling("EKS", "updateAddon").prints(2, &["Custom::AWS"]);
    calling("@aws-sdk/client-eks", "DeleteAccessEntryCommand").prints(2, &["Custom::AWS"]);
    assert_silent(calling("EKS", "describeCluster"));
    assert_silent(calling("S3", "putObject"));
}

#[test]
fn a_template_that_leaves_the_role_out_does_harm_unless_pod_identity_takes_over() {
    let addon = |more: &str| {
        format!(
            "Resources:\n  Cni:\n    Type: AWS::EKS::Addon\n    Properties: {{AddonName: vpc-cni, {more}}}\n"
        )
    };
    check_on(&list_installed(), &addon(""), "")
        .prints(1, &["is unsafe", "drops vpc-cni's IAM role"]);
    check_on(
        &list_installed(),
        &addon("PodIdentityAssociations: [{ServiceAccount: aws-node}]"),
        "",
    )
    .succeeded();
    let apart = addon("")
        + "  Identity: {Type: AWS::EKS::PodIdentityAssociation, Properties: {ServiceAccount: aws-node}}\n";
    check_on(&list_installed(), &apart, "").succeeded();
}

#[test]
fn with_aws_the_tags_show_an_addon_that_has_left_its_stack_or_its_logical_id() {
    let eks = Eks::start();
    let tags = [
        ("aws:cloudformation:stack-name", "Net"),
        ("aws:cloudformation:logical-id", "Cni"),
    ];
    let tags = tags
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .into();
    eks.state().addons.install(
        "vpc-cni",
        ManagedAddon {
            tags,
            ..cni_addon()
        },
    );
    let dump = file_holding(&dump_after("installed"));
    let folder = tempfile::tempdir().unwrap();
    let check = |file: &str, template: String, flags: &[&str]| {
        std::fs::write(folder.path().join(file), template).unwrap();
        let mut command = isolated(binary());
        command.envs(eks.environment()).current_dir(&folder);
        command
            .args(["check", file, "--aws", "--cluster", "lab", "--against"])
            .arg(dump.path());
        run(command.args(flags), "")
    };
    let without = || template_of("AWS::IAM::Role", json!({}));
    let destroys = ["Cni: deleting the add-on vpc-cni", "the stack Net has"];
    check("Net.template.json", without(), &[]).prints(0, &destroys);
    check("a.json", without(), &["--stack", "Net"]).prints(0, &destroys);
    assert_silent(check("Other.template.json", without(), &[]));
    let renamed = template_of("AWS::EKS::Addon", json!({"AddonName": "vpc-cni"}));
    check("Net.template.json", renamed.clone(), &[])
        .prints(1, &["exists under the logical id Cni"]);
    check("Net.template.json", renamed.replace("This", "Cni"), &[]).prints(0, &["1 would succeed"]);
}

#[test]
fn an_eksctl_config_is_judged_by_its_addons_and_mappings() {
    let config = |rest: &str| {
        format!(
            "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: lab}}\n{rest}"
        )
    };
    let edited = [list_objects("pod-eni"), list_installed().split_off(6)].concat();
    let printed = r#"configurationValues: '{"env":{"ENABLE_POD_ENI":"true"}}'"#;
    check_on(
        &edited,
        &config("addons:\n- {name: vpc-cni, resolveConflicts: overwrite}"),
        "",
    )
    .prints(1, &["<stdin>:5: addons.vpc-cni", "is unsafe", printed]);
    check_on(
        &edited,
        &config(&format!("addons:\n- name: vpc-cni\n  {printed}")),
        "",
    )
    .prints(0, &["1 would succeed"]);
    assert_silent(check_on(
        &edited,
        &config("iam: {serviceAccounts: [{metadata: {name: mine}}]}"),
        "",
    ));
    let account =
        config("iam: {serviceAccounts: [{metadata: {name: aws-node, namespace: kube-system}}]}");
    check_on(&edited, &account, "").prints(2, &["can write ServiceAccount kube-system/aws-node"]);

    let live = [
        list_installed(),
        vec![created_by("eksctl", map_roles(&[node("nodes")]))],
    ]
    .concat();
    let mapping = |name: &str| {
        config(&format!(
            "iamIdentityMappings: [{{arn: '{}', username: a, groups: [viewers]}}]",
            arn(name)
        ))
    };
    check_on(&live, &mapping("role/dev"), "").prints(0, &["1 would succeed"]);
    check_on(&live, &mapping("root"), "").prints(2, &["can write ConfigMap kube-system/aws-auth"]);
    check_on(&live, &mapping("role/nodes"), "").prints(1, &["[aws-auth-lockout]"]);
    check_on(
        &list_objects("nodes-by-terraform"),
        &mapping("role/dev"),
        "",
    )
    .prints(1, &["[aws-auth-key]"]);
}

#[test]
fn an_arn_that_is_mapped_twice_is_a_violation_only_if_it_loses_something() {
    let check = |second: Value| {
        check_on(
            &list_installed(),
            &map_roles(&[node("nodes"), admin_role(), second]).to_string(),
            "",
        )
    };
    let mut renamed = admin_role();
    renamed["username"] = json!("boss");
    check(renamed).prints(0, &["[aws-auth-suspect]", "mapped again"]);
    check(role("admin", "viewers")).prints(1, &["[aws-auth-invalid]", "mapped again"]);
    check(role("nodes", "system:masters")).prints(1, &["[aws-auth-invalid]", "mapped again"]);
}
