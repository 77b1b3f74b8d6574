//! What the base classes of Django and of REST framework give their subclasses.

use crate::frameworks::bases::{TEST_CASE, among};

const MODEL: &str = "*_id *_set *_ptr get_*_display get_next_* get_previous_* get_*_order set_*_order \
    validate_* *_error_message *refresh_from_db *save *delete DoesNotExist MultipleObjectsReturned \
    NotUpdated Meta objects pk id check clean clean_fields full_clean from_db get_constraints \
    get_deferred_fields prepare_database_save save_base serializable_value";
const USER_FIELDS: &str = "password last_login is_superuser groups user_permissions username \
    first_name last_name email is_staff is_active date_joined logentry";
const USER: &str = "*_FIELD *_FIELDS *_password *_permissions *_perm *_perms get_session_* email_user \
    get_email_field_name get_full_name get_short_name get_username is_anonymous is_authenticated \
    natural_key normalize_username username_validator";
const QUERY_SET: &str = "*aggregate *bulk_create *bulk_update *contains *count *create *delete *earliest \
    *exists *explain *first aget get *in_bulk *iterator *last *latest *update alias all annotate \
    as_manager complex_filter dates datetimes db defer difference distinct exclude extra fetch_mode \
    filter intersection none only order_by *ordered prefetch_related query raw resolve_expression \
    reverse select_related union using values values_list model name auto_created check \
    contribute_to_class db_manager deconstruct from_queryset get_queryset use_in_migrations \
    instance add remove clear set through core_filters field";
const FORM: &str = "add_* as_* *_fields template_name* validate_* *_data *_class *errors Meta Media \
    auto_id clean data default_renderer empty_permitted field_order fields files full_clean get_context \
    get_initial_for_field has_changed has_error initial instance is_bound is_multipart is_valid \
    label_suffix media prefix render renderer save save_m2m use_required_attribute";
const SERIALIZER: &str = "build_* get_* default* serializer_* run_* to_* *_data *_name Meta allow_null \
    bind context create data error_messages errors fail fields help_text include_extra_kwargs initial \
    instance is_valid label many_init parent partial read_only required root save set_value source \
    source_attrs style update validate validate_empty_values validators write_only";
const COMMAND: &str = "add_* check* get_* requires_* *_options *_arguments create_parser execute handle \
    help missing_args_message output_transaction print_help run_from_argv stderr stdout style";
const VIEW: &str = "get_* form_* *_class *_name *_field *_kwarg *_url *_suffix paginate_* allow_* \
    http_method_* render_to_response as_view args kwargs request setup dispatch get post put head options \
    delete content_type extra_context fields initial model object object_list ordering permanent prefix \
    query_string queryset template_engine url patch view_is_async preserve_request query_pk_and_slug";
const DJANGO_TEST_CASE: &str = "*client *_class *settings allowed_host available_apps databases fixtures \
    host port live_server_url reset_sequences serialized_rollback server_thread static_handler \
    captureOnCommitCallbacks cls_atomics atomics";

pub fn provides(base: &str, member: &str) -> Option<bool> {
    let (module, class) = base.rsplit_once('.')?;
    let is_in = |package: &str| module.starts_with(package);
    let lists: &[&str] = match class {
        "Model" if is_in("django.") => &[MODEL],
        "AbstractUser" | "AbstractBaseUser" | "PermissionsMixin" if is_in("django.") => {
            &[MODEL, USER, USER_FIELDS]
        }
        "Manager" | "QuerySet" if is_in("django.db") => &[QUERY_SET],
        "Form" | "ModelForm" if is_in("django.forms") => &[FORM],
        "Serializer" | "ModelSerializer" | "HyperlinkedModelSerializer"
            if is_in("rest_framework") =>
        {
            &[SERIALIZER]
        }
        "BaseCommand" if is_in("django.") => &[COMMAND],
        _ if module.ends_with("dates")
            || class.contains("Archive")
            || class.starts_with("Date") =>
        {
            return None;
        }
        _ if is_in("django.views") => &[VIEW],
        _ if class.ends_with("TestCase") && (is_in("django.") || is_in("rest_framework")) => {
            &[TEST_CASE, DJANGO_TEST_CASE]
        }
        _ => return None,
    };
    Some(lists.iter().any(|list| among(list, member)))
}

/// The fields that a base gives a model, if it is known. A user model may lack some of them.
pub fn given_fields(base: &str) -> Option<&'static str> {
    match base.rsplit('.').next()? {
        "object" | "Generic" => Some(""),
        "TimeStampedModel" => Some("created modified"),
        _ if !base.starts_with("django.") => None,
        "Model" => Some(""),
        "AbstractUser" => Some(USER_FIELDS),
        "AbstractBaseUser" => Some("password last_login logentry"),
        "PermissionsMixin" => Some("is_superuser groups user_permissions"),
        _ => None,
    }
}

/// Whether any model may have the attribute without defining it.
pub fn is_common(name: &str) -> bool {
    among(USER, name) || among("*_ptr pk objects logentry_set", name)
}
