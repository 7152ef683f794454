import ts from 'typescript';
import type { Schema } from './schemas.js';

/** What some modules export, as the compiler sees it. Types are spelled out, so inner names are free to change. */
export class Declarations {
  private readonly program: ts.Program;
  private readonly checker: ts.TypeChecker;

  constructor(modules: string[]) {
    const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
    const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, '.');
    this.program = ts.createProgram(modules, options);
    this.checker = this.program.getTypeChecker();
  }

  /** A class is there twice: as `NAME`, and as `type NAME` for its instances. */
  exportsOf(module: string): Record<string, Schema> {
    const { checker } = this;
    const exported = checker.getExportsOfModule(
      checker.getSymbolAtLocation(this.program.getSourceFile(module)!)!,
    );
    const schemas: Record<string, Schema> = {};
    for (const name of exported) {
      const symbol = name.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(name) : name;
      if (symbol.flags & ts.SymbolFlags.Type)
        schemas[`type ${name.name}`] = this.schemaOf(checker.getDeclaredTypeOfSymbol(symbol), []);
      if (symbol.flags & ts.SymbolFlags.Value && !name.declarations?.some(ts.isTypeOnlyExportDeclaration))
        schemas[name.name] = this.schemaOf(checker.getTypeOfSymbol(symbol), []);
    }
    return schemas;
  }

  private schemaOf(type: ts.Type, outer: ts.Type[]): Schema {
    const { checker } = this;
    const inner = (one: ts.Type): Schema => this.schemaOf(one, [...outer, type]);
    if (outer.includes(type)) return { type: 'itself' };
    if (type.isUnion()) return { anyOf: type.types.map(inner) };
    // A sentence is for people, and may be reworded.
    if (type.isStringLiteral() && type.value.includes(' ')) return { type: 'string' };
    if (type.isLiteral()) return { const: type.value };
    if (type.flags & ts.TypeFlags.BooleanLiteral) return { const: checker.typeToString(type) === 'true' };
    if (type.flags & ts.TypeFlags.TypeParameter)
      return inner(type.getConstraint() ?? checker.getUnknownType());
    if (type.flags & ts.TypeFlags.InstantiableNonPrimitive) return { type: 'generic' };
    if (!(type.flags & ts.TypeFlags.StructuredType)) return { type: checker.typeToString(type) };
    if (checker.isArrayLikeType(type)) return { type: 'array', items: inner(type.getNumberIndexType()!) };
    if (isOfLibrary(type)) {
      const [argument] = (type as ts.TypeReference).typeArguments ?? [];
      return { type: type.symbol.name, ...(argument && { of: inner(argument) }) };
    }
    const [construct] = type.getConstructSignatures();
    if (construct) return { type: 'class', parameters: this.parametersOf(construct, inner) };
    const [call] = type.getCallSignatures();
    if (call)
      return {
        type: 'function',
        parameters: this.parametersOf(call, inner),
        returns: inner(call.getReturnType()),
      };
    const fields = type.getProperties().filter(isPublic);
    const rest = type.getStringIndexType();
    return {
      type: 'object',
      properties: Object.fromEntries(
        fields.map((field) => [field.name, whenPresent(field, inner(checker.getTypeOfSymbol(field)))]),
      ),
      required: fields.filter(({ flags }) => !(flags & ts.SymbolFlags.Optional)).map(({ name }) => name),
      ...(rest && { patternProperties: { '': inner(rest) } }),
    };
  }

  private parametersOf({ parameters }: ts.Signature, inner: (type: ts.Type) => Schema): Schema {
    const { checker } = this;
    const needed = parameters.filter(
      ({ valueDeclaration }) => !checker.isOptionalParameter(valueDeclaration as ts.ParameterDeclaration),
    );
    return {
      type: 'arguments',
      properties: Object.fromEntries(
        parameters.map((one, index) => [index, inner(checker.getTypeOfSymbol(one))]),
      ),
      required: Object.keys(needed),
    };
  }
}

/** Such as `Promise` and `Observable`. */
function isOfLibrary({ symbol }: ts.Type): boolean {
  const isNamed = Boolean(symbol?.flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface));
  return isNamed && symbol.declarations![0]!.getSourceFile().fileName.includes('/node_modules/');
}

function isPublic({ valueDeclaration }: ts.Symbol): boolean {
  const modifiers = valueDeclaration ? ts.getCombinedModifierFlags(valueDeclaration) : 0;
  return !(modifiers & ts.ModifierFlags.NonPublicAccessibilityModifier);
}

/** An optional field's `undefined` is left out, so that making it always there is no change of type. */
function whenPresent({ flags }: ts.Symbol, schema: Schema): Schema {
  if (!(flags & ts.SymbolFlags.Optional) || !schema.anyOf) return schema;
  return { anyOf: schema.anyOf.filter(({ type }) => type !== 'undefined') };
}
